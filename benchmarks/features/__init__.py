"""The inputs, interfaces and table of everything.py."""
