"""Data types that cross between processes or are stored with a text."""
