"""Check the callers' ledger against the store and against the times of the faults."""

import statistics
from collections import Counter
from dataclasses import dataclass

from sqlalchemy import select

from benchmarks.drill.faults import Faults
from benchmarks.drill.site import Site
from benchmarks.drill.traffic import Failure, Ledger
from shortlist.errors import UnavailableError
from shortlist.store import Store, tables

RECOVERY_SECONDS = 10.0
_EXAMPLES = 3


@dataclass(frozen=True)
class Findings:
    figures: dict[str, int]
    wrongs: dict[str, list[str]]
    """The cases of each thing that must never happen."""
    recoveries: dict[str, list[float]]

    @property
    def passed(self) -> bool:
        return not any(self.wrongs.values()) and max(map(max, self.recoveries.values())) <= RECOVERY_SECONDS

    def __str__(self) -> str:
        lines = [f"{count:>8,}  {what}" for what, count in self.figures.items()]
        for what, cases in self.wrongs.items():
            lines += [f"{len(cases):>8,}  {what}", *(f"{'':12}{case}" for case in cases[:_EXAMPLES])]
        lines += [
            f"{max(seconds):>6.1f} s  at most until back (median {statistics.median(seconds):.1f} s): {victim}"
            for victim, seconds in sorted(self.recoveries.items())
        ]
        return "\n".join([*lines, "Passed." if self.passed else "FAILED."])


def findings_of(ledger: Ledger, faults: Faults, site: Site) -> Findings:
    stored = _stored_event_ids(site.store)
    figures = {
        **dict(sorted(faults.done.items())),
        "model versions served": len({version for version, _ in ledger.lists}),
        "events acknowledged": len(ledger.acknowledged),
        "items hidden": len(ledger.hidden_at),
        "lists checked": len(ledger.lists),
        "lists degraded": sum(degraded for _, degraded in ledger.lists),
        "calls failed": len(ledger.failures),
    }
    wrongs = {
        "acknowledged events lost": [event_id for event_id in ledger.acknowledged if not stored[event_id]],
        "events stored twice": [event_id for event_id, count in stored.items() if count > 1],
        "lists with a seen or hidden item": ledger.wrong_lists,
        "calls failed outside an outage, as by a switch": [
            repr(failure.error) for failure in ledger.failures if not _is_excused(failure, faults)
        ],
        "calls failed with a status that says not to retry": [
            repr(failure.error) for failure in ledger.failures if not isinstance(failure.error, UnavailableError)
        ],
        "tracebacks in the services' log": [line for line in site.services.output.splitlines() if "Traceback" in line],
    }
    return Findings(figures, wrongs, faults.recoveries)


def _is_excused(failure: Failure, faults: Faults) -> bool:
    return any(failure.started <= ended and started <= failure.ended for started, ended in faults.outages)


def _stored_event_ids(store: Store) -> Counter[str]:
    event_id = tables.events.c.event_id
    with store.database.reading() as connection:
        return Counter(connection.scalars(select(event_id).where(event_id.is_not(None))))
