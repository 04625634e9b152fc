"""The stance of a post, decided from its classified text, its thread and its story."""
