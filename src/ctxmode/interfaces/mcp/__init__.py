"""The MCP server, on any transport."""
