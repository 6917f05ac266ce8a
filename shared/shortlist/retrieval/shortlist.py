"""What retrieval is asked for, and the candidates that it returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from shortlist.data.queries import Filter, Repeats
from shortlist.numeric.arrays import Floats, Keys, Offsets


@dataclass(frozen=True, slots=True)
class RetrievalOptions:
    """What the shortlist may hold."""

    count: int
    filters: tuple[Filter, ...] = ()
    repeats: Repeats = Repeats.DEFAULT
    extra: Sequence[int] = ()
    """Item keys that join every shortlist, whatever the sources and the rules above say."""
    explain: bool = False
    favoured: tuple[tuple[Filter, ...], ...] = ()
    """The filters of each boost. The best items that pass one join the shortlist, so that it has something to lift."""


@dataclass(frozen=True, slots=True)
class Shortlist:
    """Each user's candidates, in first-stage order."""

    offsets: Offsets
    items: Keys
    scores: Floats
    """A row for each of the sources' scores, and a column for each of `items`."""
    origins: Keys
    """For each of `items`, a bit for each source that proposed it."""
    causes: Keys
    """With `RetrievalOptions.explain`, the item in the history that speaks most for each of `items`, or -1."""
