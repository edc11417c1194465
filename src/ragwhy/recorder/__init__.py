"""Passes the app's calls to its models through a loopback endpoint, and keeps them. docs/sides.md describes it."""
