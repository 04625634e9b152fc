"""Converts public data sets into the layout that `claimgraph train` reads."""
