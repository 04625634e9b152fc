"""Benchmarks for the `evaluate` and `compare` commands."""
