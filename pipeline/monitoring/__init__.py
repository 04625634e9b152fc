"""Watches, briefs and notifications."""
