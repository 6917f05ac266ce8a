"""Made-up titles, tags and descriptions, whose words hint at an item's place on the shelf."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.datasets.simulation.inventory import Inventory
from shortlist.numeric.arrays import Array

WordLists = Mapping[str, str]
"""The sections of the shelf in order, each with as many nouns as the others, between spaces."""

SECOND_TAG_SHARE = 0.5
SUBJECT_WORDS = 4
SUBJECT_BLUR = 4.0
"""In nouns: a description often borrows from the next section, so its words are evidence and not an answer."""


def titles(shelf: Inventory, vocabulary: WordLists, adjectives: str, rng: np.random.Generator) -> pa.Array:
    """Return titles: an adjective and a noun, then a number if that pair is taken."""
    nouns, firsts = _nouns(vocabulary), adjectives.split()
    noun, first = shelf.sections(len(nouns), rng, blur=1), rng.integers(len(firsts), size=len(shelf))
    names = pc.utf8_title(pc.binary_join_element_wise(pa.array(firsts).take(first), pa.array(nouns).take(noun), " "))
    editions = _editions(noun * len(firsts) + first, shelf.release_days)
    numbers = pa.array(editions, mask=editions == 1).cast(pa.string())
    return pc.binary_join_element_wise(names, numbers, " ", null_handling="skip")


def tags(shelf: Inventory, vocabulary: WordLists, rng: np.random.Generator) -> pa.Array:
    """Return the item's own section, and for some a second one."""
    own, other = shelf.sections(len(vocabulary), rng), shelf.sections(len(vocabulary), rng, blur=2)
    has_second = (rng.random(len(shelf)) < SECOND_TAG_SHARE) & (own != other)
    sections = np.column_stack([own, other])[np.column_stack([np.ones_like(has_second), has_second])]
    offsets = np.concatenate([[0], np.cumsum(1 + has_second)]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.array(list(vocabulary)).take(sections))


def descriptions(
    shelf: Inventory, vocabulary: WordLists, openings: Sequence[str], rng: np.random.Generator
) -> pa.Array:
    """Return an opening that says nothing, then a few subjects."""
    nouns = pa.array(_nouns(vocabulary))
    subjects = [nouns.take(shelf.sections(len(nouns), rng, SUBJECT_BLUR)) for _ in range(SUBJECT_WORDS)]
    opening = pa.array(openings).take(rng.integers(len(openings), size=len(shelf)))
    return pc.binary_join_element_wise(opening, pc.binary_join_element_wise(*subjects, ", "), " ")


def _nouns(vocabulary: WordLists) -> list[str]:
    return " ".join(vocabulary.values()).split()


def _editions(names: Array, release_days: Array) -> Array:
    """Return 1 for the oldest item of each name, 2 for the next, and so on."""
    order = np.lexsort((release_days, names))
    editions = np.empty(len(names), dtype=np.int64)
    editions[order] = np.arange(len(names)) - np.searchsorted(names[order], names[order]) + 1
    return editions
