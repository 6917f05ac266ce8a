"""Measurements of speed and quality. `docs/performance.md` and `docs/quality.md` say how to run them."""
