"""Fits LightGBM on the windows' examples."""
