"""Training of the claim merging model."""
