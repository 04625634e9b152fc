"""Record formats of social-media platforms, and their detection."""
