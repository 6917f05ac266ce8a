"""A module for each source that learns, by its name. Its `fit` turns a `FitData` into a dataclass of arrays."""
