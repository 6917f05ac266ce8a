"""What the Python API tells its caller: notes on what it chose, and warnings of what it could not do as asked."""

import inspect
import sys
import warnings
from collections.abc import Iterable, Iterator

from rich.console import Console

from shortlist.bundle.manifest import Manifest, label_of
from shortlist.errors import option, spelled
from shortlist.io.importer.account import FileAccount
from shortlist.io.importer.events import OUTSIDE_THE_CUT
from shortlist.io.importer.job import ImportReport
from shortlist.system.progress import printable

_MAX_FILES_LISTED = 10


class ShortlistWarning(UserWarning):
    """A call went through, but left something out or fell back on something else."""


def warn(sentence: str) -> None:
    """Issue a `ShortlistWarning` that points at the caller's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(spelled(sentence)), ShortlistWarning, stacklevel=level)


def error_console() -> Console:
    """Return a console on today's stderr, which a notebook or a test may have replaced."""
    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def print_notes(notes: Iterable[str]) -> None:
    """Print to stderr, but in a notebook, which shows that stream as errors, to stdout."""
    stream = sys.stdout if error_console().is_jupyter else sys.stderr
    for sentence in notes:
        print(printable(sentence), file=stream, flush=True)


def import_notes(report: ImportReport) -> Iterator[str]:
    """Yield what was read and stored, and how the columns were taken."""
    outcome = report.outcome
    stored = {
        "events": f"{outcome.events_stored:,} stored, {outcome.events_duplicate:,} duplicate",
        "items": f"{outcome.items_new:,} new, {outcome.items_changed:,} changed",
        "users": f"{outcome.users_new:,} new, {outcome.users_changed:,} changed",
    }
    for role, account in report.accounts.items():
        if not account.files:
            continue
        left_out = "".join(f", {count:,} left out ({reason})" for reason, count in account.left_out.items())
        yield spelled(f"{role.capitalize()}: {account.read:,} rows read, {stored[role]}{left_out}.")
        yield from dict.fromkeys(note for file in account.files[:_MAX_FILES_LISTED] for note in _column_notes(file))
        if account.kinds:
            yield "  Attributes: " + ", ".join(f"{name} ({kind})" for name, kind in account.kinds.items()) + "."
    if outcome.items_dropped:
        yield f"Items that are missing from the snapshot, and leave the lists: {outcome.items_dropped:,}."
    yield from map(spelled, report.notes)


def _column_notes(file: FileAccount) -> Iterator[str]:
    readings = []
    for name in file.columns | file.remarks:
        column = file.columns.get(name, name)
        origin = f" from {column}" if column != name else ""
        remark = f" ({file.remarks[name]})" if name in file.remarks else ""
        if origin or remark:
            readings.append(name + origin + remark)
    if readings:
        yield spelled(f"  Read {'; '.join(readings)}.")
    if file.unused:
        columns = ", ".join(f"{name} ({reason})" for name, reason in file.unused.items())
        yield spelled(f"  Columns left out, unless {option('keep')} names them: {columns}.")


def import_warnings(report: ImportReport) -> Iterator[str]:
    """Yield a sentence for each kind of row that the caller gave, and that the model will not use."""
    outcome = report.outcome
    for role, account in report.accounts.items():
        for reason, count in account.left_out.items():
            if reason == "bad" and count:
                yield f"Bad rows of {role} were left out: {count:,}. They are in {report.request.bad_rows}."
            elif reason != OUTSIDE_THE_CUT and count:
                yield f"Rows of {role} were left out: {count:,} {reason}."
    if deleted := outcome.events_of_deleted_users + outcome.users_deleted:
        yield f"Rows of deleted users were left out: {deleted:,}."
    if outside := outcome.events_outside_catalogue:
        yield f"Events whose item is not in the catalogue, and so is not recommended: {outside:,}."


def training_notes(manifest: Manifest) -> Iterator[str]:
    """Yield what training chose or left out, and how the ordering that is served did on held-out time."""
    yield from map(spelled, manifest.notes)
    if quality := manifest.ranker.quality:
        orderings = dict.fromkeys([manifest.ranker.ordering, "trending"])
        figures = ", ".join(f"{quality.mnap[name]:.4f} for {label_of(name)}" for name in orderings)
        yield f"MNAP@20 on the newest window, held out ({quality.users:,} users): {figures}."
