"""The ranker's features. To add a group, write its file and list it here."""

from collections.abc import Sequence

import numpy as np

from shortlist.features.attributes import ATTRIBUTES
from shortlist.features.group import Feature
from shortlist.features.history import HISTORY
from shortlist.features.item import ITEM
from shortlist.features.preferences import PREFERENCES
from shortlist.features.scores import SCORES
from shortlist.features.user import USER
from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats
from shortlist.retrieval.shortlist import Shortlist

GROUPS = (SCORES, ITEM, ATTRIBUTES, USER, PREFERENCES, HISTORY)


class FeatureSet:
    """The features under one spec. The trainer and the feature service both compute them here."""

    def __init__(self, spec: ModelSpec) -> None:
        by_group = [group.features(spec) for group in GROUPS]
        self.features: Sequence[Feature] = [feature for features in by_group for feature in features]
        self.names = [feature.name for feature in self.features]
        self._heights = [len(features) for features in by_group]

    def rows_of(self, features: Sequence[Feature]) -> list[int] | None:
        """Return the rows of the matrix that a stored ranker was trained on, or None if that is all of them."""
        wanted = [feature.name for feature in features]
        return None if wanted == self.names else [self.names.index(name) for name in wanted]

    def matrix(self, state: ModelState, user_batch: UserBatch, shortlist: Shortlist) -> Floats:
        """Return the feature matrix, with a row for each feature and a column for each candidate."""
        matrix, row = np.empty((len(self.features), len(shortlist.items)), np.float32), 0
        for group, height in zip(GROUPS, self._heights, strict=True):
            group.fill(state, user_batch, shortlist, matrix[row : row + height])
            row += height
        return matrix
