"""The candidate sources. To add one, write its file and list it here. If it learns, also write its fitter."""

from shortlist.retrieval.sources.charts import NEWEST, POPULAR, TRENDING
from shortlist.retrieval.sources.content import CONTENT
from shortlist.retrieval.sources.lightfm import LIGHTFM
from shortlist.retrieval.sources.linear import LINEAR
from shortlist.retrieval.sources.neighbours import NEIGHBOURS
from shortlist.retrieval.sources.own_history import OWN_HISTORY
from shortlist.retrieval.sources.sequels import SEQUELS

SOURCES = (LIGHTFM, NEIGHBOURS, LINEAR, SEQUELS, OWN_HISTORY, TRENDING, POPULAR, CONTENT, NEWEST)
"""What a new training uses. A stored model goes by its own list, whatever is added here later."""
