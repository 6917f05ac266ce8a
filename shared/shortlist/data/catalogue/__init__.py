"""The catalogue: items' ids, their attributes, and which of them may be recommended."""

from shortlist.data.catalogue.catalogue import Catalogue

__all__ = ["Catalogue"]
