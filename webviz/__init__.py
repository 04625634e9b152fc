"""The graph browser: a Django page, its JSON API and a D3 front end."""
