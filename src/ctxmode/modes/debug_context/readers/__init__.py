"""A paused program: our snapshot format, and Windows minidumps as snapshots."""
