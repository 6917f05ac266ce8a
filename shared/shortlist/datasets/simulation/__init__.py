"""Seeded, simulated event logs for the demo, the tests and the benchmarks. No row describes a real person or product.

Items stand on a *shelf*, a line from 0 to 1 on which neighbours are alike and each genre has a stretch. A user has a
few favourite spots on it. The log never shows the shelf: attributes only hint at it.
"""

from shortlist.datasets.simulation.cinema import simulate_cinema
from shortlist.datasets.simulation.shop import simulate_shop
from shortlist.datasets.simulation.tables import Simulation

__all__ = ["Simulation", "simulate_cinema", "simulate_shop"]
