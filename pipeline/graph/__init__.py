"""Read-only graph queries, shared by the commands, the exports and the web API."""
