"""The candidate sources. To add one, write its file, list it here, and give it a quota in the settings."""

from shortlist.retrieval.sources.charts import NEWEST, POPULAR, TRENDING
from shortlist.retrieval.sources.content import CONTENT
from shortlist.retrieval.sources.lightfm import LIGHTFM
from shortlist.retrieval.sources.linked import LINEAR, NEIGHBOURS, SEQUELS
from shortlist.retrieval.sources.own_history import OWN_HISTORY

SOURCES = (LIGHTFM, NEIGHBOURS, LINEAR, SEQUELS, OWN_HISTORY, TRENDING, POPULAR, CONTENT, NEWEST)
