"""Training of the models that group posts into stories."""
