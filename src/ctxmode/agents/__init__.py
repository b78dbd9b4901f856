"""Coding agents: their hosts and hooks, installing into them, and what outlasts their context."""
