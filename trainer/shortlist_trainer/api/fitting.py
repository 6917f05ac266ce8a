"""`shortlist.fit`: an import and a training in one call."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

from shortlist.data.times import format_duration
from shortlist.errors import InvalidInputError, option, spelled
from shortlist.io.importer.job import ImportReport, run_import
from shortlist.io.importer.request import ImportRequest, TableSource, table_sources
from shortlist.settings import Settings
from shortlist.settings.importing import DateOrder, TimeUnit
from shortlist.store import Store
from shortlist.system.progress import progress_bar
from shortlist.system.scratch import scratch_folder
from shortlist_trainer.api.ids import record_id_types
from shortlist_trainer.api.model import Model
from shortlist_trainer.api.notes import error_console, import_notes, import_warnings, print_notes, training_notes, warn
from shortlist_trainer.api.settings import HomeFolder, SettingsTables, settings_of
from shortlist_trainer.training import Trained, train

Tables = TableSource | Sequence[TableSource]
ColumnMap = Mapping[str, str | int | None] | str | Iterable[str]
"""The column of each field, as `{"user_id": "customer"}` or as `"user_id=customer"`."""

_BAD_ROWS_FILE = "bad-rows.csv"


def fit(
    events: Tables | None = None,
    items: Tables | None = None,
    users: Tables | None = None,
    *,
    home: HomeFolder | None = None,
    goal: str | Sequence[str] | None = None,
    horizon: str | timedelta | None = None,
    repeats: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    settings: SettingsTables | None = None,
    activate: bool = True,
    force: bool = False,
    progress: bool = True,
    verbose: bool = True,
    map: ColumnMap = (),
    item_map: ColumnMap = (),
    user_map: ColumnMap = (),
    event_type: str | None = None,
    keep: str | Sequence[str] | None = None,
    timezone: str | None = None,
    date_order: DateOrder | None = None,
    time_unit: TimeUnit | None = None,
    row_order: bool = False,
    since: str | date | None = None,
    until: str | date | None = None,
    skip_bad_rows: bool = False,
    snapshot: bool = False,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    folder: Path | str | None = None,
    preset: Literal["rekko"] | None = None,
) -> Model:
    """Import the tables, train a model on the store, and return that model.

    Args:
        events: Who did what with which item, and when. Like `items` and `users`, it is a pandas or polars frame, an
            Arrow table, a path or a URL, or a list of these. Without any table, `home` is trained as it stands.
        items: The catalogue: an id and attributes.
        users: An id and attributes.
        home: The folder that keeps the store and the models, for `shortlist.open` and `shortlist serve`. The tables
            are added to what it holds, and an event that it has is not stored twice. Without it the store is
            temporary, and is removed with the model.
        goal: The event types to predict, or "all". Like `horizon` and `repeats`, it is chosen from the log by default.
        horizon: How far ahead to predict, such as "14d".
        repeats: Whether lists may hold items that the user already had.
        seed: With `threads=1`, the same seed and data give the same model.
        threads: By default, one for each core.
        settings: Tables of `shortlist.toml` for this call, such as `{"ranker": {"trees": 300}}`.
        activate: Whether the home should serve the new version. The model that is returned is the new one either way.
        force: Import what looks like a mistake, and activate a version that looks worse than the active one.
        progress: Whether to show progress bars, here and in the model's methods.
        verbose: Whether to print the notes of import and training, which `Model.notes` keeps.
        map: The column of each field of an event, such as `{"user_id": "customer"}`, where its name does not show it.
            This and the arguments after it are the options of `shortlist import`, by the same names.

    Raises:
        shortlist.errors.ShortlistError: With the cause and a hint at the cure.
    """
    has_tables = any(table is not None for table in (events, items, users, folder))
    if home is None and not has_tables:
        raise InvalidInputError(
            "There is nothing to fit", f"give {option('events')}, or a {option('home')} that holds some."
        )
    if isinstance(horizon, timedelta):
        horizon = format_duration(horizon // timedelta(microseconds=1))
    if not isinstance(horizon, str | None):
        raise InvalidInputError(f"The horizon {horizon!r} has no unit", 'give a text such as "14d", or a timedelta.')
    task = {"goal": goal, "horizon": horizon, "repeats": repeats, "seed": seed, "threads": threads}
    cells = {"timezone": timezone, "date_order": date_order, "time_unit": time_unit, "decimal": decimal}
    layout = {"encoding": encoding, "separator": separator, "header": header, "sheet": sheet}
    kept = [keep] if isinstance(keep, str) else keep
    notes: list[str] = []

    def tell(sentences: Iterable[str]) -> None:
        notes.extend(new := list(sentences))
        if verbose:
            print_notes(new)

    with ExitStack() as temporary:
        home_folder = temporary.enter_context(scratch_folder()) / "home" if home is None else home

        def read_settings() -> Settings:
            given = settings_of(home_folder, settings, temporary=home is None)
            return given.changed("training", **task).changed("importing", **cells, **layout, keep=kept)

        chosen, report = read_settings(), None
        if has_tables:
            request = ImportRequest(
                table_sources(events),
                table_sources(items),
                table_sources(users),
                folder=folder,
                preset=preset,
                maps=_field_maps(map),
                item_maps=_field_maps(item_map),
                user_maps=_field_maps(user_map),
                event_type=event_type,
                since=_time_text(since),
                until=_time_text(until),
                row_order=row_order,
                snapshot=snapshot,
                force=force,
                bad_rows=chosen.home / _BAD_ROWS_FILE if skip_bad_rows else None,
            )
            with progress_bar(error_console(), progress) as show:
                report = run_import(chosen, request, show)
            record_id_types(chosen.home, request)
            tell(import_notes(report))
            for sentence in import_warnings(report):
                warn(sentence)
            chosen = read_settings()  # A preset writes its goal to the home's settings.

        with Store.open(chosen, create=False) as store, progress_bar(error_console(), progress) as show:
            trained = train(store, chosen, force, show, activate=activate)
        tell(training_notes(trained.manifest))
        if report:
            tell(_earlier_events(report, trained))
        if home is not None:
            tell([f"Version {trained.version} in {chosen.home} is {'active' if trained.active else 'not active'}."])
        if trained.held_back:
            warn(
                f"This model is version {trained.version}, but `shortlist.open` and `shortlist serve` keep to the "
                f"active one: {spelled(trained.held_back)}."
            )
        return Model(chosen, trained.version, progress, notes, temporary.pop_all() if home is None else None)


def _earlier_events(report: ImportReport, trained: Trained) -> Iterable[str]:
    """Yield a note if the model learned from more than it was given, which would spoil a split made by hand."""
    outcome = report.outcome
    if (
        report.events.files
        and (earlier := trained.manifest.events - outcome.events_stored - outcome.events_duplicate) > 0
    ):
        yield f"The model also learned from {earlier:,} other events that the home already held."


def _field_maps(given: ColumnMap) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{field}={'' if column is None else column}" for field, column in given.items()]
    return [given] if isinstance(given, str) else list(given)


def _time_text(moment: str | date | None) -> str | None:
    return moment.isoformat() if isinstance(moment, date) else moment
