"""Storage: one small protocol, and all SQL."""
