"""The second stage: LightGBM's trees, scored quickly."""
