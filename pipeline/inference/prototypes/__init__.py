"""Frame instances, their similarity and their clusters, after Basile, Cabrio and colleagues."""
