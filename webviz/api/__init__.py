"""The JSON API that docs/api.md describes."""
