"""Scoring and packing. No I/O."""
