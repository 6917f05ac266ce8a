"""Fits LightGBM on the windows' rows."""
