"""One import, from the request to the store."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pyarrow as pa

from shortlist.errors import InvalidInputError, NotReadyError, option
from shortlist.io.importer import rekko
from shortlist.io.importer.account import Account, RowCounter
from shortlist.io.importer.attributes import AttributeRules
from shortlist.io.importer.events import OUTSIDE_THE_CUT, EventFile
from shortlist.io.importer.listings import AttributeFile
from shortlist.io.importer.request import ImportRequest, Inputs, open_inputs
from shortlist.io.readers.faults import BadRow, BadRows
from shortlist.io.writers import table_writer
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist.store.bulk import Delivery, MergeResult, merge
from shortlist.store.demo_mark import demo_dataset
from shortlist.system.machine import rare_collections
from shortlist.system.scratch import scratch_folder

ImportProgress = Callable[[str, float], object]
"""Called with what is being done, and the share of it that is."""

_BAD_ROW_SCHEMA = pa.schema([(name, pa.int64() if name == "row" else pa.string()) for name in BadRow._fields])


@dataclass
class ImportReport:
    request: ImportRequest
    events: Account = field(default_factory=Account)
    items: Account = field(default_factory=Account)
    users: Account = field(default_factory=Account)
    outcome: MergeResult = field(default_factory=MergeResult)
    notes: list[str] = field(default_factory=list)

    @property
    def accounts(self) -> dict[str, Account]:
        return {"events": self.events, "items": self.items, "users": self.users}


def run_import(settings: Settings, request: ImportRequest, progress: ImportProgress) -> ImportReport:
    report = ImportReport(request)
    if request.preset:
        settings = settings.model_copy(update={"importing": rekko.with_rekko_options(settings.importing)})
    with scratch_folder() as scratch, rare_collections():
        inputs = _open(request, settings, scratch)
        with _open_store(settings, request, scratch) as store, _bad_rows(request.bad_rows) as bad_rows:
            if demo_dataset(store) and not request.force:
                raise InvalidInputError(
                    f"The store of {settings.home} holds the demo's data, which yours would mix with",
                    f"name another "
                    f"folder with {option('home')} (and an empty database, if you use one), or pass {option('force')}.",
                )
            delivery = _delivery(store, inputs, report, bad_rows, progress)
            report.outcome = merge(store, delivery, lambda done, count: progress("Storing", done / count))
    if request.preset and not request.dry_run:
        report.notes += rekko.set_rekko_goal(settings)
    return report


def _open_store(settings: Settings, request: ImportRequest, scratch: Path) -> Store:
    """Open the store. Where there is no store yet, a dry run makes do with one in the scratch folder."""
    try:
        return Store.open(settings, create=not request.dry_run)
    except NotReadyError:
        if request.bad_rows:
            settings.make_home()
        return Store.open(settings.model_copy(update={"home": scratch / "home", "database_url": None}))


def _open(request: ImportRequest, settings: Settings, scratch: Path) -> Inputs:
    if not request.preset:
        inputs = open_inputs(request.with_folder_opened(settings.s3), settings.importing, scratch, settings.s3)
    elif request.events or request.items or request.users or request.maps or request.event_type:
        raise InvalidInputError(
            f"{option('preset')} says which files and columns to read", "import other files separately."
        )
    else:
        inputs = rekko.open_rekko(request, settings.importing, scratch)
    if not (inputs.events or inputs.items or inputs.users):
        raise InvalidInputError(
            "There is nothing to import",
            f"give a file with {option('events')}, {option('items')} or {option('users')}.",
        )
    if request.snapshot and not inputs.items:
        raise InvalidInputError(
            f"{option('snapshot')} says that an item file is the whole catalogue", f"give one with {option('items')}."
        )
    return inputs


def _delivery(
    store: Store, inputs: Inputs, report: ImportReport, bad_rows: BadRows, progress: ImportProgress
) -> Delivery:
    """Return what the store is to merge.

    Finds every file's columns now, so that a missing one is reported before any long reading.
    """
    options, schema, request = store.settings.importing, store.schema(), report.request
    events, items, users = (RowCounter(account, bad_rows, progress) for account in report.accounts.values())
    item_rules = AttributeRules("item", options, dict(schema.item_kinds))
    user_rules = AttributeRules("user", options, dict(schema.user_kinds))
    event_files = [EventFile(table, rules, events) for table, rules in inputs.events]
    item_files = [AttributeFile(table, fields, item_rules, items) for table, fields in inputs.items]
    user_files = [AttributeFile(table, fields, user_rules, users) for table, fields in inputs.users]

    def batches() -> Iterator[pa.RecordBatch]:
        for file in event_files:
            yield from file.batches()
        _refuse_if_empty(report)  # the store reads the events last, and has written nothing yet

    return Delivery(
        batches(),
        (change for file in item_files for change in file.items()),
        (change for file in user_files for change in file.users()),
        report.items.kinds,
        report.users.kinds,
        snapshot=request.snapshot,
        force=request.force,
        dry_run=request.dry_run,
    )


def _refuse_if_empty(report: ImportReport) -> None:
    """Refuse an import with nothing to store.

    One empty table among others is fine, since a dump writes them. Rows of which none is usable are a fault.
    """
    anything_read = any(account.read for account in report.accounts.values())
    for sort, account in report.accounts.items():
        if not account.files or account.accepted or account.left_out[OUTSIDE_THE_CUT]:
            continue
        name = account.files[0].name
        if account.read:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in account.left_out.items())
            raise InvalidInputError(f"{name} has no row that can be stored ({reasons})", "check its columns.")
        if not anything_read or (sort == "items" and report.request.snapshot):
            raise InvalidInputError(f"{name} is empty below its header", "export it again.")


@contextmanager
def _bad_rows(path: Path | None) -> Iterator[BadRows]:
    """Yield the handler of bad rows.

    The file is made only if there is a bad row, and is kept if the import then fails, but not if it is stopped.
    """
    if path is None:
        yield BadRows(otherwise=f"; {option('skip_bad_rows')} sets such rows aside")
        return
    with ExitStack() as files:
        writer = cache(lambda: files.enter_context(table_writer(path, _BAD_ROW_SCHEMA)))
        try:
            yield BadRows(lambda rows: writer()(pa.record_batch(list(zip(*rows, strict=True)), schema=_BAD_ROW_SCHEMA)))
        except Exception:
            files.close()
            raise
