"""DBpedia access: index building from dumps, SPARQL queries and novelty classification."""
