"""The index over what is kept, and the ways to ask it."""
