from datetime import date, datetime

import pyarrow as pa
import pytest

from shortlist.errors import InvalidInputError
from shortlist.io.readers.times import TimeReader
from shortlist.settings.importing import ImportSettings
from tests.io.readers.columns_of import WRONG, column_of, read_all
from tests.io.readers.importer import at


def times(*chunks, **options):
    return read_all(TimeReader(column_of(*chunks), ImportSettings(**options), of_events=True))


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-14T21:15:00Z", "2026-03-14 21:15", "2026-03-14T22:15:00+01:00", "2026-03-15T02:45:00+0530"),
        *("2026-03-14 16:15:00-05", "2026-03-14 21:15:00 UTC", "2026-03-14T21:15:00.000000000Z", "2026/3/14 21:15"),
        *("14.03.2026 21:15", "14/03/2026, 21:15:00", "3/14/2026 9:15 PM", "3/14/26 21:15", "14-Mar-26 21:15"),
        *("March 14, 2026 9:15pm", "Sat, 14 Mar 2026 21:15:00 GMT", "14/Mar/2026:21:15:00 +0000"),
        *("20260314211500", "202603142115", "20260314T211500Z", "46095.885416667", "46095,885416667"),
        *("1773522900", "1773522900.0", "1.7735229E+09", "1773522900000", "1773522900000000", "1773522900000000000"),
        *(1773522900, 1773522900.0, 1773522900000, datetime(2026, 3, 14, 21, 15)),
    ],
)
def test_every_spelling_of_a_moment_is_that_moment(cell):
    assert times([cell]) == [at("2026-03-14T21:15")]


@pytest.mark.parametrize("cell", ["20260314", 20260314, 20260314.0, "2026-03-14", "46095", date(2026, 3, 14)])
def test_a_day_is_its_midnight(cell):
    assert times([cell]) == [at("2026-03-14")]


def test_fractions_of_a_second_are_exact():
    moment = at("2026-03-14T21:15:00.123456")
    for cell in ("1773522900.123456", "1773522900123456789", "14.03.2026 21:15:00,123456"):
        assert times([cell]) == [moment]


def test_twelve_am_is_midnight_and_twelve_pm_is_noon():
    assert times(["3/14/2026 12:05 AM", "3/14/2026 12:05 PM"]) == [at("2026-03-14T00:05"), at("2026-03-14T12:05")]


def test_a_late_row_settles_the_order_for_the_early_ones():
    assert times(["03/04/2026"], ["03/25/2026"]) == [at("2026-03-04"), at("2026-03-25")]
    assert times(["03/04/2026"], ["25/03/2026"]) == [at("2026-04-03"), at("2026-03-25")]


def test_an_order_that_nothing_shows_must_be_given():
    with pytest.raises(InvalidInputError, match=r"'03/04/2026'.*date_order=.day-first. or date_order=.month-first"):
        times(["01/01/2026"], ["03/04/2026"])
    assert times(["03/04/2026"], date_order="day-first") == [at("2026-04-03")]


def test_a_short_year_could_come_first():
    with pytest.raises(InvalidInputError, match=r"day-first. or date_order=.year-first"):
        times(["14/03/26"])


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("25/03/2026", "03/25/2026"),
        ("2026-03-25", "25.03.2026"),
        ("2026-03-25", "2026-02-30"),
        ("2026-03-25", "2026-03-25 24:30"),
        ("2026-03-25", "2026-03-25 10:00 EST"),
        ("1773522900", "1773522900000"),
        ("1773522900000", "1773522900"),
        ("1773522900", "0"),
        ("1773522900", "1e400"),
        ("1773522900", "yesterday"),
    ],
)
def test_a_cell_in_another_format_is_wrong(usual, odd):
    assert times([usual], [odd])[1] == WRONG


def test_small_counts_are_not_taken_for_times_unless_the_unit_is_given():
    with pytest.raises(InvalidInputError, match=r"time_unit.*row_order"):
        times(["1", "2"])
    assert times(["1", "2"], time_unit="s") == [1_000_000, 2_000_000]


def test_the_time_zone_applies_only_to_times_that_name_none():
    cells = ["2026-01-10 12:00", "2026-07-10 12:00", "2026-07-10T12:00:00Z"]
    expected = [at("2026-01-10T11:00"), at("2026-07-10T10:00"), at("2026-07-10T12:00")]
    assert times(cells, timezone="Europe/Berlin") == expected
    assert times(["1773522900"], timezone="Europe/Berlin") == [at("2026-03-14T21:15")]
    assert times(pa.array([datetime(2026, 1, 10, 12)]), timezone="Europe/Berlin") == expected[:1]


def test_the_hours_at_a_change_of_the_clocks_are_read():
    skipped, repeated = times(["2026-03-29 02:30", "2026-10-25 02:30"], timezone="Europe/Berlin")
    assert (skipped, repeated) == (at("2026-03-29T01:00"), at("2026-10-25T00:30"))
