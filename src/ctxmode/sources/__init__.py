"""Sources on their way in, and once stored: capture, handles, retention and the cache of readings."""
