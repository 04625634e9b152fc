"""Attribute extraction from text and images, after Logan, Humeau and Singh (2017)."""
