"""A measurement beside its reference from the same run, as a row of a Markdown table."""

import math
from typing import NamedTuple

HEADER = "| What | Measured | Reference | Ratio | Target | |\n| --- | --- | --- | --- | --- | --- |"


class Row(NamedTuple):
    what: str
    measured: float
    reference: float
    unit: str
    against: str
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        ratio = self.measured / self.reference
        met = (self.at_least or 0) <= ratio <= (self.at_most or math.inf)
        target = f"≤ {self.at_most:g}" if self.at_most else f"≥ {self.at_least:g}" if self.at_least else ""
        measured, reference = (f"{figure(value)} {self.unit}".rstrip() for value in (self.measured, self.reference))
        verdict = "" if not target else "met" if met else "**missed**"
        return f"| {self.what} | {measured} | {reference}, {self.against} | {figure(ratio)} | {target} | {verdict} |"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
