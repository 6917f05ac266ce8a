"""The model that `shortlist.fit` and `shortlist.open` return."""

import gc
import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal, NoReturn, Self, Unpack, cast

import pandas as pd
import pyarrow as pa

from shortlist.bundle.checks import read_manifest
from shortlist.errors import InvalidInputError, NotReadyError, option, spelled
from shortlist.io.export.audience import ExportUsers, user_id_blocks
from shortlist.io.export.job import ListExport
from shortlist.io.export.table import ListTable
from shortlist.io.importer.request import TableSource, table_sources
from shortlist.limits import DEFAULT_COUNT
from shortlist.live.in_process import LoadedVersion
from shortlist.parallel.cluster import HERE
from shortlist.recommend.explanation import Explanation
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist.system.progress import counting_bar, progress_bar
from shortlist.v1.recommender_pb2 import Boost, Filter, Variety
from shortlist_trainer.api.evaluation import EvaluationFrame
from shortlist_trainer.api.ids import (
    Id,
    Ids,
    are_integers,
    id_list,
    id_text,
    id_texts,
    integer_columns,
    is_table,
    with_integer_ids,
)
from shortlist_trainer.api.notes import error_console, training_notes, warn
from shortlist_trainer.api.requests import RepeatsChoice, RequestFields, Rules, list_query, related_query
from shortlist_trainer.api.settings import HomeFolder, SettingsTables, as_trained, settings_of
from shortlist_trainer.evaluation.evaluator import evaluate_store
from shortlist_trainer.evaluation.variants import Overrides

_MIN_USERS_FOR_A_BAR = 500
"""Fewer lists are made before a bar could be read."""


def open(
    home: HomeFolder | None = None,
    *,
    version: int | None = None,
    settings: SettingsTables | None = None,
    progress: bool = True,
) -> "Model":
    """Return the model that `shortlist serve` serves from a home folder.

    Args:
        home: By default `$SHORTLIST_HOME`, or else `./.shortlist`, as on the command line.
        version: Another version than the active one, such as one that was trained with `activate=False`.
        settings: Tables of `shortlist.toml` for reaching the store, such as `{"database_url": ...}`.
        progress: Whether the model's methods show progress bars.
    """
    return Model(settings_of(home, settings), version, progress)


class Model:
    """One trained version, and the store that holds its users' histories. `fit` and `open` make it.

    It keeps to its version, whichever becomes active, and takes in the events and items that reach the store.

    Attributes:
        version: Its number in the home's registry.
        task: What it predicts: the goal, the horizon, and whether lists hold repeats.
        home: The folder of its store. A temporary one is removed by `close`, or when the model is collected.
        notes: What import and training chose or left out.
        progress: Whether its methods show progress bars.
    """

    def __init__(
        self,
        settings: Settings,
        version: int | None = None,
        progress: bool = True,
        notes: Sequence[str] = (),
        temporary_home: ExitStack | None = None,
    ) -> None:
        self._is_temporary = temporary_home is not None
        with temporary_home or ExitStack() as resources:
            with Store.open(settings, create=False) as store:
                registry = store.models.registry()
            records = {record.version: record for record in registry.models}
            version = registry.active if version is None else version
            if version not in records:
                raise _no_such_version(settings.home, version, list(records))
            self._manifest = read_manifest(records[version])
            self._integer_columns = integer_columns(settings.home)
            self._version: LoadedVersion | None = LoadedVersion(settings, version)
            resources.callback(self._version.close)
            with self._version.recommender() as recommender:
                recommender.recommend(list_query(1))  # A damaged bundle fails here, and not at the first use.
            self._finalizer = weakref.finalize(self, _release, resources.pop_all(), os.getpid())
        self.version: int = version
        self.task = self._manifest.task
        self.home = settings.home
        self.notes = list(notes or training_notes(self._manifest))
        self.progress = progress

    def recommend(
        self,
        users: Ids | TableSource | None = None,
        count: int = DEFAULT_COUNT,
        *,
        filters: Rules[Filter] | None = None,
        boosts: Rules[Boost] | None = None,
        variety: Rules[Variety] | None = None,
        repeats: RepeatsChoice | None = None,
        exclude_item_ids: Ids | None = None,
        session_item_ids: Ids | None = None,
        explain: bool = False,
        attributes: str | Iterable[str] | None = None,
        exclude: TableSource | Sequence[TableSource] | None = None,
    ) -> pd.DataFrame:
        """Return each user's best items as user_id, item_id, rank and score: the rows that `shortlist export` writes.

        Args:
            users: One id, a list or a column of ids, or a frame or a `Path` with `user_id`. By default, all users.
                An unknown user gets what is trending, with a warning. "" is an anonymous visitor.
            count: The length of a list.
            filters: Conditions that every item must meet, such as `{"attribute": "price", "max": 20}`. Like `boosts`
                and `variety`, it takes one rule or a list, as dicts or as the messages of `shortlist.client`.
            boosts: Factors for the scores of some items, such as `{"filters": [...], "factor": 2}`.
            variety: Caps on the items that share a value, such as `{"attribute": "brand", "at_most": 2}`.
            repeats: "allow", "exclude" or "only" for the items that the user had. By default, as trained.
            exclude_item_ids: Items to leave out of every list.
            session_item_ids: Views of the present visit, oldest first. They are not stored.
            explain: Add the column `reasons`.
            attributes: Item attributes to add as columns.
            exclude: Earlier lists, as frames or paths, whose items their users do not get again. For plain item
                ids, use `exclude_item_ids`.
        """
        query = list_query(
            count,
            filters=filters,
            boosts=boosts,
            variety=variety,
            repeats=repeats,
            exclude_item_ids=exclude_item_ids,
            session_item_ids=session_item_ids,
        )
        loaded, integers = self._loaded(), set(self._integer_columns)
        if users is None or isinstance(users, os.PathLike) or is_table(users):
            id_blocks = user_id_blocks(loaded.store, cast(TableSource | None, users))
        else:
            given = id_list(users)
            id_blocks = [id_texts("users", given)]
            if given:
                integers = integers | {"user_id"} if are_integers(given) else integers - {"user_id"}
        batches, strangers = [], []
        with (
            loaded.recommender() as recommender,
            ExportUsers(loaded.store, id_blocks, table_sources(exclude)) as audience,
        ):
            export = ListExport(loaded.store, recommender, replace(query, explain=explain), _names(attributes))
            shows_bar = self.progress and audience.size >= _MIN_USERS_FOR_A_BAR
            with export.lists(audience, HERE, partial(counting_bar, error_console(), enabled=shows_bar)) as lists:
                for user_ids, answers in lists:
                    batches.append(export.table.rows(user_ids, answers))
                    pairs = zip(user_ids, answers, strict=True)
                    strangers += [user_id for user_id, answer in pairs if user_id and not answer.personalized]
        for sentence in export.warnings:
            warn(sentence)
        _warn_of_unknown(loaded.store, query.session_item_ids)
        if strangers:
            warn(
                f"Lists that are not personal, because nothing is known of the user's taste: {len(strangers):,} of "
                f"{audience.size:,}, such as for {strangers[0]!r}."
            )
        return _to_pandas(pa.Table.from_batches(batches, export.table.schema), integers)

    def related(
        self,
        items: Ids,
        count: int = DEFAULT_COUNT,
        *,
        relation: Literal["similar", "taken_together"] = "similar",
        user_id: Id | None = None,
        filters: Rules[Filter] | None = None,
        exclude_item_ids: Ids | None = None,
        attributes: str | Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Return one list of the items related to `items` together, as item_id, rank, score and fallback.

        A row with `fallback` only fills up the list: its item is not related in the way that was asked for.

        Args:
            items: One id, or several, such as a basket.
            count: The length of the list.
            relation: "similar" goes by embeddings and attributes, and "taken_together" by what is taken in one visit.
            user_id: Who is looking, if that is known.
            filters: As for `recommend`, and so are the arguments after it.
        """
        query = related_query(items, count, relation, user_id, exclude_item_ids, filters)
        loaded = self._loaded()
        with loaded.recommender() as recommender:
            answer = recommender.related(query)
        rows = ListTable(loaded.store, _names(attributes), with_reasons=False).rows([""], [answer])
        table = pa.table(rows).drop_columns("user_id")
        fallback = pa.array(answer.fallback or [False] * len(table), pa.bool_())
        table = table.add_column(table.column_names.index("score") + 1, "fallback", fallback)
        for sentence in answer.warnings:
            warn(sentence)
        if answer.degraded:
            warn("The search for related items failed, so the list holds what is trending.")
        _warn_of_unknown(loaded.store, query.item_ids)
        return _to_pandas(table, self._integer_columns)

    def explain(self, user: Id, item: Id, count: int = DEFAULT_COUNT, **request: Unpack[RequestFields]) -> Explanation:
        """Return why the item is in the user's list or where it fell out, and what moved its score.

        `count` and the other arguments describe the list, as for `recommend`. Print the result to read it.
        """
        if unknown := sorted(request.keys() - RequestFields.__annotations__.keys()):
            raise TypeError(
                f"explain() takes no {unknown[0]!r}: choose from {', '.join(RequestFields.__annotations__)}."
            )
        query = replace(list_query(count, **request), user_id=id_text("user", user))
        with self._loaded().recommender() as recommender:
            return recommender.explain(query, id_text("item", item))

    def evaluate(
        self,
        folds: int = 1,
        count: int = DEFAULT_COUNT,
        *,
        compare: Overrides | Sequence[Overrides] | Mapping[str, Overrides] | None = None,
        lists: TableSource | Sequence[TableSource] | Mapping[str, TableSource] | None = None,
        cutoff: str | date | None = None,
    ) -> pd.DataFrame:
        """Return the quality of this model's settings on held-out time, with a row for each system and metric.

        It trains again on the earlier events, and changes nothing in the store. A notebook shows the report's plots
        with the frame.

        Args:
            folds: How many of the newest windows to hold out in turn.
            count: The length of a list.
            compare: Other settings to measure on the same users, such as `{"ranker": {"trees": 300}}` or the path of
                a TOML file, or a dict of several by name. `difference` and its interval are paired.
            lists: Another system's lists, as a frame or a path with user_id, item_id and rank, or a dict of several.
            cutoff: The first moment that is held out. By default it is one horizon before the log's end.
        """
        store = self._loaded().store
        settings = as_trained(store.settings, self._manifest)
        with progress_bar(error_console(), self.progress) as show:
            evaluation = evaluate_store(
                store, settings, folds=folds, count=count, compare=compare, lists=lists, cutoff=cutoff, progress=show
            )
        for sentence in evaluation.summary.notes:
            warn(sentence)
        return EvaluationFrame.from_evaluation(evaluation)

    def close(self) -> None:
        """Close the store, and remove it if it is temporary. Closing twice does no harm."""
        self._finalizer()
        if self._version:
            self._version = None
            gc.collect()  # The replica's parts refer to one another, and hold the model's arrays and mapped files.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = "temporary" if self._is_temporary else f"in {self.home}"
        state = "" if self._version else ", closed"
        return (
            f"<shortlist.Model version {self.version}, {where}{state}: predicts {self.task}, "
            f"from {self._manifest.events:,} events>"
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            spelled(f"A model cannot be pickled or copied: fit it with a {option('home')}, and `shortlist.open` that.")
        )

    def _loaded(self) -> LoadedVersion:
        if self._version is None:
            raise NotReadyError("The model is closed", "fit it or open it again.")
        return self._version


def _release(resources: ExitStack, owner_pid: int) -> None:
    """Close what a model holds, unless this is a forked child, which must leave its parent's store alone."""
    if os.getpid() == owner_pid:
        resources.close()


def _no_such_version(home: Path, version: int | None, versions: Sequence[int]) -> Exception:
    if not versions:
        return NotReadyError(f"There is no model in {home}", "make one with `shortlist.fit` or `shortlist train`.")
    hint = f"give {option('version')} one of {', '.join(map(str, versions))}."
    if version is None:
        return NotReadyError(f"No version in {home} is active", hint)
    return InvalidInputError(f"There is no model version {version!r} in {home}", hint)


def _warn_of_unknown(store: Store, item_ids: Sequence[str]) -> None:
    known = store.item_attributes(item_ids)
    if unknown := [item_id for item_id in item_ids if item_id not in known]:
        warn(f"Unknown items were ignored: {len(unknown):,} of {len(item_ids):,}, such as {unknown[0]!r}.")


def _names(attributes: str | Iterable[str] | None) -> list[str]:
    return (
        [attributes] if isinstance(attributes, str) else list(dict.fromkeys(() if attributes is None else attributes))
    )


def _to_pandas(table: pa.Table, integer_ids: set[str]) -> pd.DataFrame:
    frame: pd.DataFrame = with_integer_ids(table, integer_ids).to_pandas()
    return frame
