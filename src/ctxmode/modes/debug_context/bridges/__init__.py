"""Runs inside a debugger's own Python (3.8 or later), so it uses the standard library alone."""
