"""Reads and edits a host's settings: makes the changes in a plan, and undoes exactly those."""
