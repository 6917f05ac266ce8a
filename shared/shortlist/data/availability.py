"""When an item may be recommended. The store's SQL, its writers and the catalogue all apply these rules."""

from typing import Any, overload

from shortlist.data.times import NO_TIME
from shortlist.numeric.arrays import Flags, Times


def is_withdrawn(hidden: Any, dropped: Any) -> Any:
    """Return whether an item is out of the lists whatever its dates. It takes two flags or two SQL columns."""
    return hidden | dropped


@overload
def is_within_dates(available_from: int, available_until: int, moment: int) -> bool: ...
@overload
def is_within_dates(available_from: Times, available_until: Times, moment: int) -> Flags: ...
def is_within_dates(available_from: Any, available_until: Any, moment: int) -> Any:
    """Return whether `available_from <= moment < available_until`, where `NO_TIME` leaves that side open."""
    return (available_from <= moment) & ((moment < available_until) | (available_until == NO_TIME))
