"""A measurement beside its reference from the same run, as a row of a Markdown table."""

from typing import NamedTuple

HEADER = "| What | Measured | Reference | Ratio |\n| --- | --- | --- | --- |"


class Row(NamedTuple):
    what: str
    measured: float
    reference: float | None
    unit: str
    against: str
    """What the reference is, or why there is none."""

    def __str__(self) -> str:
        if self.reference is None:
            return f"| {self.what} | {self._with_unit(self.measured)} | {self.against} | |"
        reference, ratio = f"{self._with_unit(self.reference)}, {self.against}", self.measured / self.reference
        return f"| {self.what} | {self._with_unit(self.measured)} | {reference} | {_figure(ratio)} |"

    def _with_unit(self, value: float) -> str:
        return f"{_figure(value)} {self.unit}".rstrip()


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
