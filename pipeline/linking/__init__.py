"""Mention detection and entity linking."""
