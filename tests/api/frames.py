"""The planted log as pandas frames."""

import pandas as pd

from tests.support.logs import planted_events, planted_items

QUICK = {"training": {"windows": 2, "threads": 1}, "lightfm": {"factors": 16}, "ranker": {"trees": 20}}


def planted_frames(users: int = 400) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the events and the items."""
    rows = [(event.user_id, event.item_id, event.event_type, event.timestamp) for event in planted_events(users)]
    events = pd.DataFrame(rows, columns=["user_id", "item_id", "event_type", "timestamp"])
    events["timestamp"] = pd.to_datetime(events["timestamp"], unit="us", utc=True)
    return events, pd.DataFrame({"item_id": item.item_id, **item.attributes} for item in planted_items())


def small_log() -> pd.DataFrame:
    """Return a log with integer ids, too small for a ranker and so quick to train."""
    events, _ = planted_frames(users=12)
    return events.assign(user_id=events["user_id"].factorize()[0], item_id=events["item_id"].factorize()[0])
