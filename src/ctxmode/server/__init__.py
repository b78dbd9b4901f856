"""What REST, gRPC and MCP over HTTP share: callers, tenants, operations and their errors."""
