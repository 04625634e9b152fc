"""Writing to the database, and keeping what is derived from it current."""
