"""An event's context: the few short attributes, such as a device, that travel with it in a profile."""

import json
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from shortlist.data.attributes import category_of, to_json
from shortlist.numeric.arrays import Keys

MAX_VALUE_CHARACTERS = 24
"""A longer value is an id, an address or prose."""
MAX_CONTEXT_CHARACTERS = 96
"""Of names and values together, which bounds a profile in which every event has a context of its own."""


@lru_cache(maxsize=4096)
def context_of(attributes_text: str) -> str:
    """Return an event's context as JSON.

    The shortest attributes come first when not all fit, because they are the likeliest to be categories.
    """
    attributes = json.loads(attributes_text) if attributes_text else {}
    scalars = {name: category_of(value) for name, value in attributes.items() if isinstance(value, str | int | float)}
    short = [(len(name) + len(text), name) for name, text in scalars.items() if 0 < len(text) <= MAX_VALUE_CHARACTERS]
    kept, room = {}, MAX_CONTEXT_CHARACTERS
    for size, name in sorted(short):
        room -= size
        if room >= 0:
            kept[name] = scalars[name]
    return to_json(kept) if kept else ""


def sorted_codes(texts: Sequence[str]) -> tuple[list[str], Keys]:
    """Return the distinct texts in order, and the index among them of each of `texts`."""
    indices = {text: index for index, text in enumerate(sorted(set(texts)))}
    return list(indices), np.array([indices[text] for text in texts], np.int32)
