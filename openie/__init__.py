"""Open information extraction: clauses and triples from Universal Dependencies trees."""
