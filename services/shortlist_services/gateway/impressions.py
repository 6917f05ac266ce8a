"""Sends the lists of an experiment to the store, off the way of the requests."""

import time
from collections.abc import Sequence

from shortlist.data.experiments import Impression
from shortlist.errors import ShortlistError
from shortlist.experiments.buffer import ImpressionBuffer
from shortlist.internal.v1 import features_pb2 as wire
from shortlist_services.runtime.service import Handler
from shortlist_services.runtime.ticker import Ticker
from shortlist_services.telemetry.calls import Call, current_call
from shortlist_services.telemetry.logs import log

FLUSH_SECONDS = 1.0
"""A worker that is killed loses the impressions of this long."""

_WRITE_SECONDS = 5.0
"""The last write must not hold up a shutdown for long."""


class ImpressionLog:
    def __init__(self, record_impressions: Handler) -> None:
        self._record = record_impressions
        self._buffer = ImpressionBuffer(self._write)
        self.add = self._buffer.add
        self._ticker = Ticker("Writing impressions", FLUSH_SECONDS, self._buffer.flush)

    def close(self) -> None:
        """Write the last impressions. Call it once no more requests are answered."""
        self._ticker.close()
        try:
            self._buffer.flush()
        except ShortlistError as error:
            log.warning("Lost %d impressions at shutdown: %s", len(self._buffer), error)

    def _write(self, batch: Sequence[Impression]) -> None:
        call = Call.arriving({})
        call.deadline = time.monotonic() + _WRITE_SECONDS
        current_call.set(call)
        self._record(wire.RecordImpressionsRequest(impressions=[wire.Impression(**one._asdict()) for one in batch]))
