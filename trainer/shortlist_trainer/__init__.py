"""Rebuilds every artifact from the store, and measures the result."""
