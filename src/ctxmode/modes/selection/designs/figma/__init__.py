"""Figma's JSON, and the REST API that gives it."""
