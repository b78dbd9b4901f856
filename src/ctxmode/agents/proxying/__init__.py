"""`install --history` in a host that has no plug-ins: its requests go through a proxy on loopback."""
