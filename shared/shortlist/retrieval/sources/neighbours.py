"""Item-kNN: the items whose buyers most overlap with those of the items in the history."""

from shortlist.model.columns import PairColumn
from shortlist.retrieval.graph_source import graph_source

NEIGHBOURS = graph_source("neighbours", quota=100, weight=PairColumn.AFFINITY)
