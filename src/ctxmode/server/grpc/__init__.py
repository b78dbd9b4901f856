"""gRPC over the service's operations."""
