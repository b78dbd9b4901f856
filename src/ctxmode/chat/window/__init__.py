"""Makes one window: the planner chooses its parts, the layout arranges them, and the builder fits it."""
