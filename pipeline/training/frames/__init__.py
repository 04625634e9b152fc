"""Training of the frame and role classifiers, and compilation of their tables."""
