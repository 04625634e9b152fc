"""Neural relation extraction: sentence encoders, and selective attention over bags of sentences."""
