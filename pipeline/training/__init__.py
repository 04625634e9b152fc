"""Training code for the bundled models. Requires the `train` extra."""
