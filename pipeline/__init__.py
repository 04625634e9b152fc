"""The Django app and the run: from posts to the store, and from the store to exports."""
