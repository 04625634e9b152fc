"""Grouping of texts into stories, by their terms and times. It uses no database."""
