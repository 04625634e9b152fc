"""Parsing of files and standard input into records."""
