"""Rebuilds every artifact from the store, and measures the result."""

import os

_WAIT_POLICY = "OMP_WAIT_POLICY"
_was_unset = _WAIT_POLICY not in os.environ

# By default an OpenMP thread spins while it waits. Beside a busy server that takes the core from the very thread it
# waits for, and LightGBM runs many times slower. Each copy of the runtime reads this once, when it is loaded.
os.environ.setdefault(_WAIT_POLICY, "PASSIVE")


def restore_environment() -> None:
    """Take back the variable that importing this package set. Call it once every OpenMP runtime has been loaded."""
    if _was_unset:
        os.environ.pop(_WAIT_POLICY, None)
