"""Answers a host's events."""
