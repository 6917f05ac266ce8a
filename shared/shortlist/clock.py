"""Log time: the time of the events, with long empty gaps taken out.

Every age, decay and window is in log time, and "now" is the newest log time. So an export that ended years ago
serves well today, and still does after live events have joined it.
"""

from functools import cached_property

import numpy as np
from pydantic import BaseModel, ConfigDict

from shortlist.arrays import Floats, Times
from shortlist.times import SECOND, wall_clock

FAR_LONGER = 10
"""A gap is taken out when it is longer than the horizon, and this many times longer than nine gaps in ten."""


class Clock(BaseModel):
    """Maps timestamps to log time."""

    model_config = ConfigDict(frozen=True)

    horizon: int
    oldest: int
    newest: int
    usual_gap: int
    longest_gap: int
    gaps: tuple[tuple[int, int], ...] = ()
    """The start and end of each gap that counts as a usual one."""

    @classmethod
    def of(cls, moments: Times, horizon: int) -> "Clock":
        """The clock of a log whose distinct timestamps, in order, are `moments`."""
        gaps = np.diff(moments) if len(moments) > 1 else np.array([SECOND])
        usual, long = np.quantile(gaps, [0.5, 0.9], method="lower").tolist()
        first = int(moments[0])
        longest = max(horizon, FAR_LONGER * long)
        return cls(horizon=horizon, oldest=first, newest=first, usual_gap=usual, longest_gap=longest).after(moments)

    def after(self, moments: Times) -> "Clock":
        """The clock once events at these times have been added. One that is dated ahead must not move it past today."""
        moments = np.minimum(moments, wall_clock())
        later = np.concatenate([[self.newest], np.sort(moments[moments > self.newest])])
        starts = np.flatnonzero(np.diff(later) > self.longest_gap)
        gaps = zip(later[starts].tolist(), later[starts + 1].tolist(), strict=True)
        return Clock(**self.model_dump() | {"newest": int(later[-1]), "gaps": (*self.gaps, *gaps)})

    def log_time(self, moments: Times) -> Times:
        if not self.gaps:
            return moments
        edges, removed = self._removed
        return moments - np.interp(moments, edges, removed).astype(np.int64)

    def ages(self, moments: Times) -> Floats:
        """How many horizons ago each moment was. One that is ahead of the log has age 0."""
        ages = (self.now - self.log_time(moments)).astype(np.float32)
        ages *= np.float32(1 / self.horizon)
        return np.maximum(ages, 0, out=ages)

    def moment_before(self, duration: int) -> int:
        """The timestamp that lies this much log time before now."""
        target = self.now - duration
        if not self.gaps:
            return target
        edges, removed = self._removed
        return target + int(np.interp(target, edges - removed, removed))

    @cached_property
    def now(self) -> int:
        return int(self.log_time(np.array([self.newest]))[0])

    @property
    def span(self) -> int:
        """How much log time the log covers."""
        return self.now - self.oldest

    @cached_property
    def _removed(self) -> tuple[Times, Times]:
        """Each edge of a gap, and how much time has been taken out up to there."""
        gaps = np.array(self.gaps)
        totals = np.cumsum([0, *(gaps[:, 1] - gaps[:, 0] - self.usual_gap)])
        return gaps.ravel(), np.repeat(totals, 2)[1:-1]
