"""What a script can call: built-in tools, the user's functions and upstream MCP servers, behind one gate."""
