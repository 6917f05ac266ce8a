"""Tables in and out: the formats that people have, and the ways in which they write a cell."""

from shortlist.io.readers.id_lists import read_ids

__all__ = ["read_ids"]
