"""Comparison of groups of posts, with authors as the sampling units."""
