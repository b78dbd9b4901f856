"""Settings files, and where they and the data live."""
