"""Dependency parsers for the OpenIE rules: the bundled parser, Stanza, or any spaCy model."""
