"""What the store holds of online experiments. `shortlist.experiments` runs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

_SEPARATOR = "\0"  # No id can hold it.


@dataclass(frozen=True, slots=True)
class Arm:
    """One way to answer."""

    name: str
    version: int | None = None
    """None follows the active version."""
    baseline: str | None = None
    """A first-stage score, which orders the lists in place of the version's own ordering."""
    weight: int = 1


@dataclass(frozen=True, slots=True)
class Experiment:
    """Times are by the wall clock."""

    name: str
    arms: tuple[Arm, ...]
    """The first is the control."""
    goal: tuple[str, ...] | Literal["all"]
    started_at: int
    ends_at: int
    """The planned end. It may be stopped earlier."""
    keep: int
    """How long the impressions outlast the end."""
    stopped_at: int | None = None

    @property
    def end(self) -> int:
        return self.ends_at if self.stopped_at is None else self.stopped_at

    @property
    def versions(self) -> list[int]:
        return [arm.version for arm in self.arms if arm.version is not None]

    @property
    def shares(self) -> list[float]:
        total = sum(arm.weight for arm in self.arms)
        return [arm.weight / total for arm in self.arms]

    def runs_at(self, moment: int) -> bool:
        return self.stopped_at is None and moment < self.ends_at


class Impression(NamedTuple):
    """A list that was given to a user in an experiment."""

    recommendation_id: str
    experiment: str
    arm: int
    """The place of the arm that the user was assigned to, whatever then answered."""
    user_id: str
    time: int
    model_version: int
    fell_back: bool
    """Whether another version answered, because the arm's was not loaded."""
    degraded: bool
    packed_items: bytes


def pack_items(item_ids: Sequence[str]) -> bytes:
    return _SEPARATOR.join(item_ids).encode()


def unpack_items(packed: bytes) -> list[str]:
    return packed.decode().split(_SEPARATOR) if packed else []
