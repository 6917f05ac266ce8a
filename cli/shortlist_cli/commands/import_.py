"""`shortlist import`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from shortlist.errors import InvalidInputError
from shortlist_cli.options import AsJson, Home
from shortlist_cli.stopping import clean_stop

if TYPE_CHECKING:
    from shortlist.io.importer.job import ImportReport
    from shortlist.settings import Settings

BAD_ROWS_FILE = "bad-rows.csv"


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Texts = list[str] | None
Folder = Annotated[str | None, typer.Argument(help="A folder that `dump` wrote, or one in the layout of --preset.")]
Events = Annotated[Texts, _option("--events", "F", "A file, folder, pattern, s3:// or SQL URL#TABLE. Repeatable.")]
Items = Annotated[Texts, _option("--items", "F", "Items and their attributes, given as --events is.")]
Users = Annotated[Texts, _option("--users", "F", "Users and their attributes, given as --events is.")]
Preset = Annotated[Literal["rekko"] | None, _option("--preset", None, "The layout of FOLDER.")]
Snapshot = Annotated[bool, _option("--snapshot", None, "--items is the whole catalogue: other items leave the lists.")]
Maps = Annotated[Texts, _option("--map", "FIELD=COLUMN", "The column of an event's field, by name or position.")]
ItemMaps = Annotated[Texts, _option("--item-map", "FIELD=COLUMN", "The same for item files.")]
UserMaps = Annotated[Texts, _option("--user-map", "FIELD=COLUMN", "The same for user files.")]
EventType = Annotated[str | None, _option("--event-type", "TYPE", "The type of events that have none.")]
Keep = Annotated[Texts, _option("--keep", "COLUMN", "Store this column as an attribute, though it would be left out.")]
Timezone = Annotated[str | None, _option("--timezone", "ZONE", "The zone of times that name none. Default: UTC.")]
DateOrder = Annotated[str | None, _option("--date-order", "ORDER", "day-first, month-first or year-first.")]
TimeUnit = Annotated[str | None, _option("--time-unit", "UNIT", "What a numeric time counts: s, ms, us, ns or excel.")]
RowOrder = Annotated[bool, _option("--row-order", None, "Take the order of the rows as time, oldest first.")]
Decimal = Annotated[str | None, _option("--decimal", "MARK", "point or comma, where the numbers do not show it.")]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "Needed unless it is UTF-8, UTF-16 or Windows-1252.")]
Separator = Annotated[str | None, _option("--separator", "TEXT", "What stands between columns.")]
Header = Annotated[bool | None, _option("--header/--no-header", None, "Whether there is a row of column names.")]
Sheet = Annotated[str | None, _option("--sheet", "NAME", "The sheet of a workbook to read.")]
Since = Annotated[str | None, _option("--since", "TIME", "Leave out the events before this time.")]
Until = Annotated[str | None, _option("--until", "TIME", "Leave out the events from this time on.")]
SkipBadRows = Annotated[
    bool, _option("--skip-bad-rows", None, f"Write bad rows to {BAD_ROWS_FILE} in the home folder.")
]
Force = Annotated[
    bool, _option("--force", None, "Go on though events may count twice or join the demo's, or most items leave.")
]
DryRun = Annotated[bool, _option("--dry-run", None, "Check everything and show the summary, but store nothing.")]
Undo = Annotated[bool, _option("--undo", None, "Take back the events of the latest import.")]


def import_(
    folder: Folder = None,
    events: Events = None,
    items: Items = None,
    users: Users = None,
    preset: Preset = None,
    snapshot: Snapshot = False,
    maps: Maps = None,
    item_maps: ItemMaps = None,
    user_maps: UserMaps = None,
    event_type: EventType = None,
    keep: Keep = None,
    timezone: Timezone = None,
    date_order: DateOrder = None,
    time_unit: TimeUnit = None,
    row_order: RowOrder = False,
    decimal: Decimal = None,
    encoding: Encoding = None,
    separator: Separator = None,
    header: Header = None,
    sheet: Sheet = None,
    since: Since = None,
    until: Until = None,
    skip_bad_rows: SkipBadRows = False,
    force: Force = False,
    dry_run: DryRun = False,
    undo: Undo = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Check files of events, items and users, and store them. Safe to repeat, also while serving."""
    from shortlist.settings import load_settings

    settings = load_settings(home)
    if undo:
        if folder or events or items or users or dry_run or since or until:
            raise InvalidInputError(
                "--undo takes back the whole of the latest import, and no other option", "drop them."
            )
        _undo(settings, as_json)
        return
    cells = {"timezone": timezone, "date_order": date_order, "time_unit": time_unit, "decimal": decimal, "keep": keep}
    layout = {"encoding": encoding, "separator": separator, "header": header, "sheet": sheet}
    import_files(
        settings.changed("importing", **cells, **layout),
        events=events or (),
        items=items,
        users=users,
        maps=maps or (),
        event_type=event_type,
        as_json=as_json,
        folder=folder,
        preset=preset,
        item_maps=item_maps or (),
        user_maps=user_maps or (),
        since=since,
        until=until,
        row_order=row_order,
        snapshot=snapshot,
        force=force,
        dry_run=dry_run,
        bad_rows=settings.home / BAD_ROWS_FILE if skip_bad_rows else None,
    )


@clean_stop()
def import_files(
    settings: "Settings",
    *,
    events: Sequence[Path | str] = (),
    items: Sequence[Path | str] | Path | str | None = None,
    users: Sequence[Path | str] | Path | str | None = None,
    maps: Sequence[str] = (),
    event_type: str | None = None,
    as_json: bool = False,
    **further: Any,
) -> "ImportReport":
    """Import, and print the summary. `further` takes the other fields of `ImportRequest`."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    from shortlist.io.importer.job import run_import
    from shortlist.io.importer.request import ImportRequest
    from shortlist_cli.display import import_summary as summary
    from shortlist_cli.display import terminal as output

    request = ImportRequest(events, _several(items), _several(users), maps=maps, event_type=event_type, **further)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, console=output.progress, transient=True, disable=not output.progress.is_terminal) as bar:
        task = bar.add_task("Opening", total=None)
        report = run_import(
            settings,
            request,
            lambda what, done: bar.update(task, description=output.printable(what), completed=done, total=1),
        )
    if as_json:
        output.print_json(summary.as_json(report, settings.signals))
    else:
        summary.print_summary(report, settings.signals)
    return report


def _several(sources: Sequence[Path | str] | Path | str | None) -> Sequence[Path | str]:
    return [sources] if isinstance(sources, Path | str) else sources or ()


def _undo(settings: "Settings", as_json: bool) -> None:
    from shortlist.store import Store
    from shortlist.store.bulk import undo
    from shortlist_cli.display.terminal import print_json, say

    with Store.open(settings, create=False) as store:
        removed = undo(store)
    if as_json:
        print_json({"removed": removed})
    else:
        count = "1 event" if removed == 1 else f"{removed:,} events"
        say(f"Took back {count}. The next `shortlist train` replaces a model that learned from that import.")
