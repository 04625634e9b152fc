"""Pure functions that decide which nodes and claims are the same. They need no Django."""
