"""Figma's API and a real browser."""
