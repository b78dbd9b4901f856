"""Upstream MCP servers. `gateway`, `server` and `settings` do not import the SDK, which is slow to load."""
