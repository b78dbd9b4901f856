"""Finds the old turns that a question needs, and quotes them."""
