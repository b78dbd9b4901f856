"""Design tokens: reading their files, following their aliases, and selecting among them."""
