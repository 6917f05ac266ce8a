"""What to import, and the tables that this comes to."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from shortlist.errors import InvalidInputError, option
from shortlist.io.importer.event_times import RowOrder
from shortlist.io.importer.events import EVENT_FIELDS, EventRules
from shortlist.io.importer.listings import ITEM_FIELDS, USER_FIELDS
from shortlist.io.readers.columns import Fields
from shortlist.io.readers.frames import Frame, open_frame
from shortlist.io.readers.sources import open_tables
from shortlist.io.readers.table import ReadOptions, Table
from shortlist.io.readers.times import parse_moment
from shortlist.io.transfers import local_path
from shortlist.settings.importing import ImportSettings
from shortlist.settings.s3 import S3Settings
from shortlist.system.s3 import Place, is_in_bucket

Location = Path | str
"""A file, a folder, a pattern, an s3:// address or a database's URL."""

TableSource = Location | Frame


def table_sources(given: TableSource | Sequence[TableSource] | None) -> Sequence[TableSource]:
    """Return one table, a list of tables or None as the sequence that `ImportRequest` takes."""
    if given is None:
        return ()
    return [given] if isinstance(given, str) or not isinstance(given, Sequence) else given


@dataclass(frozen=True)
class ImportRequest:
    """The options of `shortlist import`, but for those that are settings."""

    events: Sequence[TableSource] = ()
    items: Sequence[TableSource] = ()
    users: Sequence[TableSource] = ()
    folder: Location | None = None
    preset: str | None = None
    maps: Sequence[str] = ()
    item_maps: Sequence[str] = ()
    user_maps: Sequence[str] = ()
    event_type: str | None = None
    since: str | None = None
    until: str | None = None
    row_order: bool = False
    snapshot: bool = False
    force: bool = False
    dry_run: bool = False
    bad_rows: Path | None = None
    """Where to write bad rows. Without it, one fails the import."""

    def event_rules(self, options: ImportSettings) -> EventRules:
        since = parse_moment(self.since, option("since"), options.timezone) if self.since else None
        until = parse_moment(self.until, option("until"), options.timezone) if self.until else None
        if since is not None and until is not None and since >= until:
            raise InvalidInputError(
                f"{option('since')} {self.since} is not before {option('until')} {self.until}", "swap them."
            )
        row_order = RowOrder() if self.row_order else None
        return EventRules(options, EVENT_FIELDS.mapped(self.maps), self.event_type, since, until, row_order)

    def with_folder_opened(self, s3: S3Settings) -> "ImportRequest":
        """Return the request with the folder's files called events, items and users, as a dump has them."""
        if self.folder is None:
            return self
        found = {sort: _named(self.folder, f"{sort}.*", s3) for sort in ("events", "items", "users")}
        if not any(found.values()):
            raise InvalidInputError(
                f"{self.folder} holds no file called events, items or users",
                f"give it with {option('events')}, or add {option('preset')}.",
            )
        events, items, users = ([*getattr(self, sort), *files] for sort, files in found.items())
        return replace(self, events=events, items=items, users=users)


def _named(folder: Location, pattern: str, s3: S3Settings) -> Sequence[Location]:
    if is_in_bucket(folder):
        return [match.url for match in (Place.at(str(folder), s3) / pattern).matches()]
    if not local_path(str(folder)).is_dir():
        raise InvalidInputError(
            f"{folder} is not a folder", f"give a file with {option('events')}, {option('items')} or {option('users')}."
        )
    return sorted(Path(folder).glob(pattern))


@dataclass
class Inputs:
    events: list[tuple[Table, EventRules]] = field(default_factory=list)
    items: list[tuple[Table, Fields]] = field(default_factory=list)
    users: list[tuple[Table, Fields]] = field(default_factory=list)


def open_inputs(request: ImportRequest, options: ImportSettings, scratch: Path, s3: S3Settings) -> Inputs:
    def tables(role: str, sources: Sequence[TableSource], fields: Fields) -> Iterator[Table]:
        reading = ReadOptions(options, fields.header_score, scratch, s3)
        for index, source in enumerate(sources):
            if isinstance(source, str | os.PathLike):
                yield from open_tables(os.fspath(source), reading)
            else:
                yield open_frame(source, f"`{role}[{index}]`" if len(sources) > 1 else f"`{role}`", fields)

    rules = request.event_rules(options)
    item_fields, user_fields = ITEM_FIELDS.mapped(request.item_maps), USER_FIELDS.mapped(request.user_maps)
    return Inputs(
        [(table, rules) for table in tables("events", request.events, rules.fields)],
        [(table, item_fields) for table in tables("items", request.items, item_fields)],
        [(table, user_fields) for table in tables("users", request.users, user_fields)],
    )
