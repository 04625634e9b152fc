"""Ingest runs, dry runs, pruning, reprocessing and run history."""
