"""Training and export of the text model."""
