"""Export of the graph to files."""
