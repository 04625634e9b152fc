"""Text cleaning, and the model for tagging, dependency parsing and named entity recognition."""
