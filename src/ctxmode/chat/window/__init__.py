"""What a window is: the modes that shape it, and its account of itself."""
