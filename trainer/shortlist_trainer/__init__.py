"""Rebuilds every artifact from the store, and measures the result."""

import os

# By default an OpenMP thread spins while it waits. Beside a busy server that takes the core from the very thread it
# waits for, and LightGBM runs many times slower. The runtime reads this once, when it is loaded.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
