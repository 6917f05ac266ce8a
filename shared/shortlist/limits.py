"""The stated limits. Input past one is refused before any work is done."""

from shortlist.errors import InvalidInputError

COUNT = 1_000
RERANK_ITEMS = 5_000
BATCH_ROWS = 10_000
EXCLUDED_ITEMS = 10_000
SESSION_ITEMS = 500
FILTERS = 32
ID_BYTES = 256
ATTRIBUTES_BYTES = 64 * 1024
MESSAGE_BYTES = 16 * 1024 * 1024
SECONDS_AHEAD = 24 * 60 * 60

DEFAULT_COUNT = 20
"""The length of a list when a request does not give one."""


def check_size(field: str, size: int, limit: int) -> None:
    """Refuse a repeated field that has too many entries."""
    if size > limit:
        raise InvalidInputError(f"{field} has {size:,} entries, and the limit is {limit:,}", "send fewer.")


def check_id(field: str, text: str) -> None:
    """Refuse an id that no store could hold."""
    if not text:
        raise InvalidInputError(f"{field} is empty", "give an id.")
    if "\0" in text:
        raise InvalidInputError(f"{field} holds a NUL character", "remove it.")
    if len(text.encode()) > ID_BYTES:
        raise InvalidInputError(f"{field} is longer than the limit of {ID_BYTES} bytes", "use a shorter id.")
