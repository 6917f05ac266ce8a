"""Array types, and the compiling of hot loops with numba."""
