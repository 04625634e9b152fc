"""Commonsense knowledge about objects: their type, typical location and typical use."""
