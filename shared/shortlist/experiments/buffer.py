"""Holds impressions between the request that made them and the write that stores them."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence

from shortlist.data.experiments import Impression

logger = logging.getLogger(__name__)

MAX_BYTES = 32 << 20
"""About 50,000 lists of 20 items, which outlasts a restart of the database."""

_BATCH_BYTES = 1 << 20
"""Events wait for a batch to be written, so it is kept short."""
_OVERHEAD = 400
"""Bytes of the Python objects of one impression, besides its user's id and its items."""


class ImpressionBuffer:
    """A thread-safe queue. When it is full it drops new impressions, whatever their arm, and no request waits."""

    def __init__(self, write: Callable[[Sequence[Impression]], object], max_bytes: int = MAX_BYTES) -> None:
        self._write = write
        self._free_bytes = max_bytes
        self._waiting: deque[Impression] = deque()
        self._dropped = 0
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, impression: Impression) -> None:
        size = _size_of(impression)
        with self._lock:
            if size > self._free_bytes:
                self._dropped += 1
            else:
                self._free_bytes -= size
                self._waiting.append(impression)

    def flush(self) -> None:
        """Write what is waiting now. If a write raises, its impressions wait for the next flush."""
        with self._flushing:
            self._log_drops()
            left = len(self._waiting)
            while left > 0:
                batch, size = self._oldest_batch()
                self._write(batch)
                with self._lock:
                    for _ in batch:
                        self._waiting.popleft()
                    self._free_bytes += size
                left -= len(batch)

    def _oldest_batch(self) -> tuple[list[Impression], int]:
        batch, size = [], 0
        with self._lock:
            for impression in self._waiting:
                batch.append(impression)
                size += _size_of(impression)
                if size >= _BATCH_BYTES:
                    break
        return batch, size

    def _log_drops(self) -> None:
        with self._lock:
            dropped, self._dropped = self._dropped, 0
        if dropped:
            logger.warning("Dropped %d impressions, as the store did not take them in time: check it.", dropped)


def _size_of(impression: Impression) -> int:
    return _OVERHEAD + len(impression.user_id) + len(impression.packed_items)
