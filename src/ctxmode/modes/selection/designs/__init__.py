"""Selections in Figma and Sketch files."""
