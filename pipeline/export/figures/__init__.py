"""Figures of a story, an event or a filter, as images and as GEXF."""
