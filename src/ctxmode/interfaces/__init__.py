"""Thin ways in: each parses, calls the core and prints."""
