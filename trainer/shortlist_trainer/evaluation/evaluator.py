"""A whole evaluation of a store: the entry point of `shortlist evaluate` and of `model.evaluate`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath
from typing import Any

from shortlist import limits
from shortlist.bundle.manifest import RANKER, label_of
from shortlist.data.catalogue import Catalogue
from shortlist.errors import InvalidInputError, option
from shortlist.io.importer.request import TableSource
from shortlist.io.readers.times import parse_moment
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist_trainer.dataset.leakage import leak_notes
from shortlist_trainer.evaluation.evaluating import evaluate
from shortlist_trainer.evaluation.external_lists import list_notes, read_lists
from shortlist_trainer.evaluation.samples import SampleUser, sample_users
from shortlist_trainer.evaluation.summary import Summary, summarise
from shortlist_trainer.evaluation.variants import Overrides, load_variant, variant_notes
from shortlist_trainer.measurement import BASELINES
from shortlist_trainer.metrics import K
from shortlist_trainer.rolling import Progress, silently
from shortlist_trainer.training import latest_manifest

MAX_FOLDS = 20
"""Each fold is a whole training."""

_UNVERIFIED = (
    "Shortlist cannot know whether another system saw events from the cutoff on. "
    "If it did, its figures are wrong: too high, or too low if it left out what users took later."
)


@dataclass(frozen=True, slots=True)
class Evaluation:
    """The figures of an evaluation, and what the report shows of its newest fold."""

    summary: Summary
    importance: dict[str, float]
    """Each feature's share of what moves the ranker's scores."""
    training_notes: list[str]
    samples: list[SampleUser]


def evaluate_store(
    store: Store,
    settings: Settings,
    *,
    folds: int = 1,
    count: int = K,
    compare: Overrides | Sequence[Overrides] | Mapping[str, Overrides] | None = None,
    lists: TableSource | Sequence[TableSource] | Mapping[str, TableSource] | None = None,
    cutoff: str | date | None = None,
    progress: Progress = silently,
) -> Evaluation:
    """Train on the events before a cutoff, and score the lists on those after it. The store is not changed.

    `compare` gives other settings to train with, and `lists` gives tables of other systems' lists. Each takes one, a
    list, or a dict by name. `cutoff` is the first moment that is held out, as `until` is in an import.
    """
    for name, value, maximum in ("folds", folds, MAX_FOLDS), ("count", count, limits.COUNT):
        if not isinstance(value, int) or not 1 <= value <= maximum:
            raise InvalidInputError(f"{option(name)} is {value!r}", f"give a whole number from 1 to {maximum:,}.")
    is_one_variant = isinstance(compare, Mapping) and compare and compare.keys() <= Settings.model_fields.keys()
    overrides, tables = _by_name([compare] if is_one_variant else compare, "settings"), _by_name(lists, "lists")
    _check_names([*overrides, *tables])
    if tables and folds > 1:
        raise InvalidInputError(
            "Another system's lists were made at one cutoff, so they cannot be scored on several folds",
            f"leave out {option('folds')}.",
        )
    variants = {name: load_variant(name, given, settings) for name, given in overrides.items()}
    last_moment = None
    if cutoff is not None:
        text = cutoff.isoformat() if isinstance(cutoff, date) else str(cutoff)
        last_moment = parse_moment(text, option("cutoff"), settings.importing.timezone) - 1

    progress("Reading the store")
    snapshot, latest = store.snapshot(), latest_manifest(store.models.registry())
    external = {}
    if tables:
        progress("Reading the lists")
        catalogue = Catalogue().updated(snapshot.items, {}, snapshot.head.curated)
        external = {name: read_lists(name, table, store, catalogue) for name, table in tables.items()}

    *older, newest = evaluate(snapshot, settings, folds, count, latest, progress, last_moment, variants)
    manifest, notes = newest.fitted.manifest, list[str]()
    for name, variant in variants.items():
        notes += variant_notes(name, variant, settings, manifest.task)
    for name, theirs in external.items():
        newest = newest.with_lists(name, "lists", theirs.top_k(newest.measured.users, count))
        notes += list_notes(name, theirs, newest)
    if external:
        notes.append(_UNVERIFIED)
    summary = summarise([*older, newest], count, notes)
    # The first of a manifest's notes names the task, which the summary has too.
    training_notes = [note for note in manifest.notes[1:] if note not in leak_notes(summary.left_out)]
    return Evaluation(summary, manifest.ranker.importance, training_notes, list(sample_users(newest, summary.served)))


def _by_name(given: Any, noun: str) -> dict[str, Any]:
    """Return the entries of an argument by name. A file goes by its own name, and anything else by the noun."""
    if given is None or isinstance(given, Mapping):
        return {str(name): entry for name, entry in (given or {}).items()}
    entries = list(given) if isinstance(given, list | tuple) else [given]
    # A database's URL may hold a password, so it is never a name.
    names = [
        PurePath(entry).name
        if isinstance(entry, str | PurePath) and not re.match(r"(?!s3:)[\w+]+://", str(entry))
        else ""
        for entry in entries
    ]
    names = [noun if name in ("", "-") else name for name in names]
    return {
        name if names.count(name) == 1 else f"{name} {names[: index + 1].count(name)}": entry
        for index, (name, entry) in enumerate(zip(names, entries, strict=True))
    }


def _check_names(names: Sequence[str]) -> None:
    """Refuse a name under which two rows of the result would appear."""
    taken = {name for ordering in (RANKER, *BASELINES) for name in (ordering, label_of(ordering))}
    for name in names:
        if name in taken:
            raise InvalidInputError(f"The evaluation already has a row called {name!r}", "use another name.")
        taken.add(name)
