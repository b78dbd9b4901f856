"""Makes one window: `planner` chooses its parts, `layout` arranges them, and `draft` fits the whole."""
