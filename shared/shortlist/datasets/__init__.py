"""Data to try the product on: simulated logs, and MovieLens."""
