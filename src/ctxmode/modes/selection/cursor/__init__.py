"""Selections in source code."""
