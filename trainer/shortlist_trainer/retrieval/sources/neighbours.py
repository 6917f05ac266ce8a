"""Fits item-kNN."""

from shortlist.model.item_graph import ItemGraph
from shortlist_trainer.retrieval.fit_data import FitData, unit_columns


def fit(data: FitData) -> ItemGraph:
    """Link items by the cosine of who has an item in their history and who took another of late."""
    histories, recents = map(unit_columns, data.histories_and_recents)
    return data.strongest_of_product(histories.T, recents)
