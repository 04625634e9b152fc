"""Training of the claim verifier on model-labelled claims."""
