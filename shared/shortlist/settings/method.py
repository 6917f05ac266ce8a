"""Settings of the two stages and of training. Half-lives are in time units."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from shortlist.data.records import event_type_name
from shortlist.data.times import parse_duration
from shortlist.errors import InvalidInputError
from shortlist.settings.section import Section


def _check_duration(text: str) -> str:
    try:
        parse_duration(text)
    except InvalidInputError as error:
        raise ValueError(str(error)) from None
    return text


class LightFMSettings(Section):
    """The `[lightfm]` table."""

    factors: int = Field(64, ge=1, le=512)
    """The length of an embedding."""
    loss: Literal["warp", "bpr", "warp-kos"] = "warp"
    """k-OS WARP takes no weights."""
    optimiser: Literal["adagrad", "adadelta"] = "adagrad"
    """How the step size adapts."""
    learning_rate: float = Field(0.05, gt=0, le=1)
    """Adagrad's first step size."""
    epochs: Annotated[int, Field(ge=1)] | Literal["auto"] = 15
    """`"auto"` chooses the number by the recall of the shortlist, on a window that is not measured."""
    warm_start: bool = True
    """Start each window's fit from the one before, with a fifth of the epochs."""
    most_pairs: int | None = Field(None, ge=1)
    """The most user-item pairs to fit on, recent users first. By default a tenth of all, and at least 200,000."""
    recency: Literal["fade", "power", "none"] = "fade"
    """An event's weight is multiplied by `floor` plus its fade, by its place in the log to `power`, or by 1."""
    half_life: float = Field(4, gt=0)
    """Half-life of an event's weight, in time units."""
    floor: float = Field(0.05, ge=0)
    """What the oldest event still weighs."""
    power: float = Field(8, ge=0)
    """The exponent of an event's position in the log, for `recency = "power"`."""
    min_user_positives: int = Field(2, ge=1)
    """Users with fewer are pruned before the fit, and served all the same."""
    min_item_positives: int = Field(2, ge=1)
    """Items with fewer are pruned before the fit, and reached by the other sources."""
    pruning_rounds: int = Field(5, ge=0)
    """Pruning items thins users and the reverse, so it repeats up to this often."""
    item_features: bool = True
    """Give items' categories and tags embeddings of their own."""
    words: int = Field(0, ge=0)
    """How many of the commonest words in items' texts also get embeddings."""
    user_features: bool = True
    """Give users' attributes embeddings, so that a user without events has a vector."""
    feature_share: float = Field(0.3, gt=0)
    """What an item's or user's features weigh together, beside 1 for its id."""


class RetrievalSettings(Section):
    """The `[retrieval]` table."""

    candidates: int = Field(400, ge=20, le=4_000)
    """The size of the shortlist. The quotas scale with it."""
    index: Literal["auto", "exact", "ivf"] = "auto"
    """The faiss index. `"auto"` is exact for a small catalogue, and an inverted file where that is much quicker."""
    neighbours: int = Field(100, ge=1, le=1_000)
    """How many neighbours each item keeps."""
    quotas: dict[str, Annotated[int, Field(ge=0)]] = Field({})
    """By source, how many items it proposes for a shortlist of 400, in place of its own default. 0 turns it off."""


class RankerSettings(Section):
    """The `[ranker]` table."""

    objective: Literal["lambdarank", "binary", "map"] = "binary"
    """`"map"` is LambdaRank with each pair weighed by the change in average precision."""
    trees: int = Field(120, ge=1, le=5_000)
    """Each adds to the time of a request."""
    leaves: int = Field(31, ge=2, le=32)
    """At most, and fewer when the log is small. The scorer keeps a tree's leaves in 32 bits."""
    learning_rate: float = Field(0.08, gt=0, le=1)
    """LightGBM's `learning_rate`."""
    rows_per_leaf: int = Field(100, ge=1)
    """At least this many, or fewer when the log is small."""
    feature_share: float = Field(0.25, gt=0, le=1)
    """The share of the features that each tree sees."""
    l2: float = Field(10, ge=0)
    """LightGBM's `lambda_l2`."""
    bins: int = Field(63, ge=2, le=255)
    """LightGBM's `max_bin`."""
    negative_share: float = Field(0.1, gt=0, le=1)
    """The share of a user's missed candidates that become training rows."""
    users_per_window: int = Field(3_000, ge=1)
    """A window with more users is sampled."""


class TrainingSettings(Section):
    """The `[training]` table. What is left unset is chosen from the log."""

    goal: tuple[str, ...] | Literal["all"] | None = None
    """The event types to predict."""
    horizon: Annotated[str, AfterValidator(_check_duration)] | None = None
    """How far ahead to predict, such as `"14d"`."""
    time_unit: Annotated[str, AfterValidator(_check_duration)] | None = None
    """What ages and half-lives are measured in. By default, the horizon."""
    repeats: bool | None = None
    """Whether lists may hold items that the user already had."""
    windows: int = Field(6, ge=1, le=50)
    """How many rolling windows the ranker learns from."""
    seed: int = Field(0, ge=0, lt=2**31)
    """With one thread, the same seed and data give the same model."""
    threads: int | None = Field(None, ge=1)
    """How many threads training uses. By default, one for each core."""
    keep_versions: int = Field(5, ge=1)
    """Older bundles are removed, unless they are in use."""

    @field_validator("goal", mode="before")
    @classmethod
    def _split_goal(cls, given: Any) -> Any:
        names = given.split(",") if isinstance(given, str) else given
        if not isinstance(names, list | tuple):
            return given
        types = tuple(sorted({event_type_name(str(name)) for name in names}))
        return "all" if types == ("all",) else types or None
