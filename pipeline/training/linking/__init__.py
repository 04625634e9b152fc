"""Compilation of the name index, and training of the link ranker."""
