"""The short form of `make drill`. How long recovery takes is for the full form to judge, on an idle machine."""

import pytest

from benchmarks.drill.faults import SHORT
from benchmarks.drill.run import drill


@pytest.mark.slow
@pytest.mark.usefixtures("postgres_cluster")  # It skips where PostgreSQL is not installed.
def test_under_faults_no_event_is_lost_no_list_is_wrong_and_every_service_returns():
    findings = drill("postgres", SHORT)
    assert not any(findings.wrongs.values()), str(findings)
    for what in "events acknowledged", "items hidden", "lists degraded", "calls failed":
        assert findings.figures[what], str(findings)
