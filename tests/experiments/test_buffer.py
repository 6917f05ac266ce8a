import pytest

from shortlist.data.experiments import Impression
from shortlist.errors import UnavailableError
from shortlist.experiments.buffer import ImpressionBuffer


def impression(number: int) -> Impression:
    return Impression(str(number), "trial", 0, "ann", 0, 1, False, False, bytes(600_000))


def test_a_buffer_outlasts_a_failed_write_drops_what_it_has_no_room_for_and_says_so(caplog):
    batches, away = [], True

    def write(batch):
        if away:
            raise UnavailableError("The database is away.")
        batches.append([one.recommendation_id for one in batch])

    buffer = ImpressionBuffer(write, max_bytes=2_000_000)
    for number in range(5):
        buffer.add(impression(number))
    with pytest.raises(UnavailableError):
        buffer.flush()
    away = False
    buffer.flush()
    buffer.add(impression(5))
    buffer.flush()
    buffer.flush()

    assert batches == [["0", "1"], ["2"], ["5"]]
    assert caplog.text.count("Dropped 2 impressions") == 1
