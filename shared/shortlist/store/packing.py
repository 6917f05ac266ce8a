"""A profile as the bytes of one column: a header, the events, the contexts, then each item set."""

import json
from struct import Struct

import numpy as np
from pyroaring import BitMap

from shortlist.data.event_log import EVENT
from shortlist.data.profile import Profile
from shortlist.numeric.arrays import Records

_HEADER = Struct("<qqII")  # total, first time, events kept, bytes of contexts
_ITEM_SET = Struct("<II")  # mark, bytes of the Roaring bitmap
_CONTEXT_SEPARATOR = "\n"  # JSON escapes its own line breaks.


def pack(profile: Profile) -> bytes | None:
    """Serialize a profile without its attributes, which have their own column."""
    if not profile.total:
        return None
    contexts = _CONTEXT_SEPARATOR.join(profile.contexts).encode()
    header = _HEADER.pack(profile.total, profile.first_time, len(profile.events), len(contexts))
    parts = [header, profile.events.tobytes(), contexts]
    for mark in sorted(profile.items):
        bitmap = profile.items[mark].serialize()
        parts += _ITEM_SET.pack(mark, len(bitmap)), bitmap
    return b"".join(parts)


def unpack(packed: bytes | None, attributes_text: str | None = None) -> Profile:
    attributes = json.loads(attributes_text) if attributes_text else {}
    if packed is None:
        return Profile(attributes=attributes)
    total, first_time, kept, context_bytes = _HEADER.unpack_from(packed)
    end = _HEADER.size + kept * EVENT.itemsize + context_bytes
    items = {}
    while end < len(packed):
        mark, size = _ITEM_SET.unpack_from(packed, end)
        start = end + _ITEM_SET.size
        end = start + size
        items[mark] = BitMap.deserialize(packed[start:end])
    return Profile(*unpack_events(packed), total, first_time, items, attributes)


def unpack_events(packed: bytes) -> tuple[Records, list[str]]:
    """Return only the events, and their contexts."""
    _, _, kept, context_bytes = _HEADER.unpack_from(packed)
    events = np.frombuffer(packed, EVENT, kept, _HEADER.size)
    start = _HEADER.size + events.nbytes
    return events, packed[start : start + context_bytes].decode().split(_CONTEXT_SEPARATOR)
