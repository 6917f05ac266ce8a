"""The gateway: the public API."""
