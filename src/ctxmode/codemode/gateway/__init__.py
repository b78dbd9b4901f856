"""Upstream MCP servers. Only `connection` and `login` import the SDK, which is slow to load."""
