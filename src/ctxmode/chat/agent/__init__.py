"""The `agent` mode: it trims tool results as they enter, and retires old ones when that pays."""
