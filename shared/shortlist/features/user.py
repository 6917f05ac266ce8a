"""How active the user is, and in what contexts."""

from shortlist.features.group import Feature, Group
from shortlist.model.columns import UserColumn
from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Offsets
from shortlist.numeric.kernels import kernel
from shortlist.retrieval.shortlist import Shortlist


@kernel
def _repeat(users: Floats, offsets: Offsets, out: Floats) -> None:
    for user in range(len(users)):
        for column in range(users.shape[1]):
            out[column, offsets[user] : offsets[user + 1]] = users[user, column]


def _features(spec: ModelSpec) -> list[Feature]:
    shares = [Feature(f"user_share[{name}={value}]") for name, value in spec.contexts]
    return [Feature(f"user_{column.name.lower()}") for column in UserColumn] + shares


def _fill(_: ModelState, user_batch: UserBatch, shortlist: Shortlist, out: Floats) -> None:
    _repeat(user_batch.users, shortlist.offsets, out)


USER = Group(_features, _fill)
