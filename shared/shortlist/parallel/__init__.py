"""Runs one function over many tasks, in this process or on a Dask cluster."""
