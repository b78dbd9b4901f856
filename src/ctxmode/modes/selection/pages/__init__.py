"""Selections in HTML pages: the cascade of their CSS, and what a browser computes."""
