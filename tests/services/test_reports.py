"""The console's reports never hold a page, or pile up, however long one takes."""

import threading

import pytest

from shortlist.errors import InvalidInputError
from shortlist_services.console.reports import Reports
from tests.support.servers import eventually


def test_slow_reports_are_made_one_at_a_time_and_shown_when_ready():
    asked, may_end = [], threading.Event()

    def make(name):
        asked.append(name)
        may_end.wait()
        return f"report on {name}"

    reports = Reports(make, max_wait=0.01)
    assert [reports.latest(name) for name in ("spring", "spring", "autumn")] == [None] * 3
    may_end.set()
    assert eventually(lambda: reports.latest("spring")).report == "report on spring"
    assert "autumn" not in asked


def test_a_quick_report_is_always_new_and_its_refusal_reaches_the_page():
    numbers = iter([1, 2])

    def make(name):
        if name != "spring":
            raise InvalidInputError("There is no such experiment.")
        return next(numbers)

    reports = Reports(make)
    assert [reports.latest("spring").report for _ in range(2)] == [1, 2]
    with pytest.raises(InvalidInputError):
        reports.latest("other")
