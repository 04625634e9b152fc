"""Training of the stance classifier."""
