"""Readers that convert files and search indices into posts."""
