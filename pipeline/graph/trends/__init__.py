"""Detection of emerging and contested claims."""
