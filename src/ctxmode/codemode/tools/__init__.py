"""What a tool is, the built-in tools, and the user's functions as tools."""
