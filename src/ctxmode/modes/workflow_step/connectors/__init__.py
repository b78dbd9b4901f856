"""Live workflow engines."""
