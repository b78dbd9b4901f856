"""REST over the service's operations, with MCP and further pages mounted beside it."""
