"""Training of the relation extractors."""
