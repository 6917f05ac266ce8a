"""What an import says when it is done."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from shortlist.data.times import to_datetime
from shortlist.errors import spelled
from shortlist.io.importer.account import Account, FileAccount
from shortlist.io.importer.job import ImportReport
from shortlist.io.readers.table import split_kind
from shortlist.settings.signals import SignalSettings
from shortlist_cli.display.terminal import print_table, say
from shortlist_cli.options import as_flag

_LISTED_FILES = 10
_LISTED_TYPES = 30


def print_summary(report: ImportReport, signals: SignalSettings) -> None:
    if report.events.files:
        _print_events(report, signals)
    for table in ("items", "users"):
        if (account := report.accounts[table]).files:
            say(f"{table.capitalize()}: {_counts(report, table)}.")
            _print_files(account)
            if account.kinds:
                say("  Attributes: " + ", ".join(f"{name} ({kind})" for name, kind in account.kinds.items()) + ".")
    for sentence in _closing(report):
        say(sentence)


def as_json(report: ImportReport, signals: SignalSettings) -> dict[str, Any]:
    result: dict[str, Any] = {"dry_run": report.request.dry_run, "notes": list(_closing(report))}
    for table, account in report.accounts.items():
        files = [asdict(file) for file in account.files]
        result[table] = {
            "read": account.read,
            **_outcomes(report, table),
            "left_out": _left_out(report, table),
            "files": files,
        }
    first, last = (
        (to_datetime(moment).isoformat() for moment in report.events.span) if report.events.span else (None,) * 2
    )
    types = {name: {"events": count, "meaning": signals.describe(name)} for name, count in report.events.types.items()}
    outside = report.outcome.events_outside_catalogue
    result["events"] |= {"first": first, "last": last, "types": types, "not_in_catalogue": outside}
    result["items"] |= {"kinds": report.items.kinds, "dropped": report.outcome.items_dropped}
    result["users"] |= {"kinds": report.users.kinds}
    return result


def _print_events(report: ImportReport, signals: SignalSettings) -> None:
    account = report.events
    say(f"Events: {_counts(report, 'events')}.")
    _print_files(account)
    if account.span:
        first, last = (to_datetime(moment).isoformat(" ", "minutes")[:16] for moment in account.span)
        say(f"  From {first} to {last} UTC.")
    if outside := report.outcome.events_outside_catalogue:
        say(f"  Events whose item is not in the catalogue, and so is not recommended: {outside:,}.")
    if types := account.types.most_common(_LISTED_TYPES):
        rows = [(name or "(none)", f"{count:,}", signals.describe(name)) for name, count in types]
        print_table(["Type", ">Events", "Taken to mean"], rows)
    if len(account.types) > _LISTED_TYPES:
        say(f"  And {len(account.types) - _LISTED_TYPES:,} more types: is the right column taken as event_type?")


def _outcomes(report: ImportReport, table: str) -> dict[str, int]:
    outcome = report.outcome
    if table == "events":
        return {"stored": outcome.events_stored, "duplicate": outcome.events_duplicate}
    new, changed = (
        (outcome.items_new, outcome.items_changed) if table == "items" else (outcome.users_new, outcome.users_changed)
    )
    rest = report.accounts[table].read - sum(_left_out(report, table).values()) - new - changed
    return {"new": new, "changed": changed, "unchanged_or_repeated": rest}


def _left_out(report: ImportReport, table: str) -> dict[str, int]:
    deleted = {"events": report.outcome.events_of_deleted_users, "users": report.outcome.users_deleted}.get(table)
    reasons = {spelled(reason, as_flag): count for reason, count in report.accounts[table].left_out.items()}
    return reasons | ({"of deleted users": deleted} if deleted else {})


def _counts(report: ImportReport, table: str) -> str:
    left_out = _left_out(report, table)
    outcomes = {
        "rows read": report.accounts[table].read,
        **_outcomes(report, table),
        "left out": sum(left_out.values()),
    }
    counts = ", ".join(f"{count:,} {outcome.replace('_', ' ')}" for outcome, count in outcomes.items())
    if report.request.dry_run:
        counts = counts.replace("stored", "to store")
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    return f"{counts} ({reasons})" if reasons else counts


def _print_files(account: Account) -> None:
    for file in account.files[:_LISTED_FILES]:
        say(f"  {file.name}: {file.form}.")
        if readings := list(_readings(file)):
            say(f"    Read {'; '.join(readings)}.")
        if file.unused:
            columns = ", ".join(f"{name} ({reason})" for name, reason in file.unused.items())
            say(f"    Columns left out, unless --keep names them: {columns}.")
    if len(account.files) > _LISTED_FILES:
        say(f"  And {len(account.files) - _LISTED_FILES:,} more files, which --json lists.")


def _readings(file: FileAccount) -> Iterator[str]:
    for name in {**file.columns, **file.remarks}:
        column, remark = split_kind(file.columns.get(name, name))[0], file.remarks.get(name)
        yield name + (f" from {column}" if column != name else "") + (f" ({remark})" if remark else "")


def _closing(report: ImportReport) -> Iterator[str]:
    if dropped := report.outcome.items_dropped:
        yield f"Items that are missing from the snapshot, and leave the lists until they return: {dropped:,}."
    if bad := sum(account.left_out["bad"] for account in report.accounts.values()):
        yield f"The bad rows ({bad:,}) are in {report.request.bad_rows}."
    yield from report.notes
    if report.request.dry_run:
        yield "This was a dry run: nothing was stored."
