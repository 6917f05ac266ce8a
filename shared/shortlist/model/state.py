"""A model at one moment: all that the candidate and feature stages read."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shortlist.data.catalogue import Catalogue
from shortlist.data.times import NO_TIME
from shortlist.model.columns import ItemColumn
from shortlist.model.content.items import ItemContent
from shortlist.model.first_stage import FirstStage
from shortlist.model.item_statistics import ItemStatistics
from shortlist.model.signals.encoder import EventEncoder
from shortlist.model.spec import ModelSpec
from shortlist.numeric.arrays import Floats, Keys, Times

_UNDATED_AGE = 1.0
"""Among the newest, an item with no date and no events comes after those of the last time unit."""

_MAX_SHARE_BY_VISITORS = np.float32(0.5)
_PRACTICALLY_ENDLESS = np.float32(1e6)
"""Keeps a ratio finite where no customer has been active of late."""


class Chart(NamedTuple):
    """Every item by a score that is the same for all users."""

    scores: Floats
    order: Keys


@dataclass(frozen=True)
class ModelState:
    """The trainer makes one for each window, and a service a new one whenever the store has moved."""

    encoder: EventEncoder
    first_stage: FirstStage
    statistics: ItemStatistics
    catalogue: Catalogue

    @property
    def spec(self) -> ModelSpec:
        return self.encoder.spec

    @property
    def content(self) -> ItemContent:
        return self.encoder.content

    @cached_property
    def lag(self) -> float:
        return self.statistics.lag(self.encoder.log_time)

    @cached_property
    def shares(self) -> Floats:
        """For each of the statistics' sums, the factor that makes the average item's 1."""
        return (self.statistics.active_items / np.maximum(self.statistics.totals, 1e-20)).astype(np.float32)

    @cached_property
    def item_ages(self) -> Floats:
        """Since each item's release; failing that its first event; failing that its listing; or else NaN."""
        size, log_time = self.catalogue.size, self.encoder.log_time
        table, released_at = self.statistics.table[:size], self.content.released_at[:size]
        ages = np.where(
            table[:, ItemColumn.EVENTS] > 0, table[:, ItemColumn.FIRST_AGE] + np.float32(self.lag), np.float32("nan")
        )
        dates = np.where(np.isnan(ages) & (released_at == NO_TIME), self._arrived_at, released_at)
        dated = np.flatnonzero(dates != NO_TIME)
        ages[dated] = log_time.ages(dates[dated])
        return np.maximum(ages, 0)

    @cached_property
    def trending(self) -> Chart:
        """What customers take. Other visitors order the tail, but cannot lift an item to the average one's share."""
        by_customers = self._column(ItemColumn.TRENDING)
        if not self.statistics.totals[ItemColumn.VISITORS_TRENDING]:
            return self._chart(by_customers)
        by_visitors = (
            self.statistics.table[: self.catalogue.size, ItemColumn.VISITORS_TRENDING]
            * self.shares[ItemColumn.TRENDING]
        )
        by_visitors = np.minimum(by_visitors, _PRACTICALLY_ENDLESS)
        return self._chart(np.maximum(by_customers, _MAX_SHARE_BY_VISITORS * by_visitors / (by_visitors + 1)))

    @cached_property
    def popular(self) -> Chart:
        return self._chart(self._column(ItemColumn.WEIGHT))

    @cached_property
    def newest(self) -> Chart:
        """An item that has just been listed and has no events is a new arrival, however long ago it was released."""
        ages, arrived_at = np.nan_to_num(self.item_ages, nan=_UNDATED_AGE), self._arrived_at
        arrivals = np.flatnonzero(
            (arrived_at != NO_TIME) & (self.statistics.table[: len(ages), ItemColumn.EVENTS] == 0)
        )
        ages[arrivals] = np.minimum(ages[arrivals], self.encoder.log_time.ages(arrived_at[arrivals]))
        return self._chart(np.reciprocal(ages + np.float32(1)))

    def prepared(self) -> "ModelState":
        """Work out the charts now, so that no request has to, and return the state."""
        _ = self.trending, self.popular, self.newest
        return self

    @cached_property
    def _arrived_at(self) -> Times:
        listed_at = self.catalogue.standing["listed_at"]
        return np.where(listed_at > self.spec.stocked_at, listed_at, NO_TIME)

    def _column(self, column: ItemColumn) -> Floats:
        scores: Floats = self.statistics.table[: self.catalogue.size, column] * self.shares[column]
        return scores

    def _chart(self, scores: Floats) -> Chart:
        # Sorting integers that hold a score and a place is several times quicker than a stable argsort.
        keys = self.catalogue.ids.by_tiebreak
        marks = -scores.view(np.int32)[keys].astype(np.int64) << 32 | np.arange(len(keys))
        marks.sort()
        return Chart(scores, keys[marks & 0xFFFFFFFF])
