"""One drill on one database, from an empty folder to the findings."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.drill.faults import Faults, Form
from benchmarks.drill.findings import Findings, findings_of
from benchmarks.drill.site import Site, trained_shop
from benchmarks.drill.traffic import Traffic
from tests.support.postgres import PostgresCluster

DATABASES = ("postgres", "sqlite")


def drill(database: str, form: Form, seed: int = 0) -> Findings:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shortlist-drill-")))
        cluster = stack.enter_context(PostgresCluster(durable=True)) if database == "postgres" else None
        settings = trained_shop(home, cluster and cluster.create_database())
        site = Site(settings, form.stage_timeout_seconds, stack)
        faults = Faults(site, cluster, form, seed)
        with Traffic(site.client) as ledger:
            faults.inflict()
        return findings_of(ledger, faults, site)
