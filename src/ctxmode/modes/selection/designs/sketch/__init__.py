"""Sketch documents."""
