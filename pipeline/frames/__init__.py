"""FrameNet frame and role classification."""
