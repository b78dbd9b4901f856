"""Sets a host up, checks it, and undoes exactly that."""
