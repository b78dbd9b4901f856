"""Adapters for agent frameworks. Each imports its framework, so import only the one you use."""
