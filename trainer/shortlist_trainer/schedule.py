"""Trains again and again, while serving goes on."""

import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

from shortlist.data.times import SECOND
from shortlist.errors import NotReadyError, ShortlistError
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist_trainer.training import has_news

_LOOK_EVERY = 2.0
"""Seconds, while there is no model yet or the database is away."""

_RETRY_AFTER = 300.0
"""Seconds, after a round has failed."""

_MAX_BUSY_SHARE = 0.1
"""With no model yet a round is tried again sooner, but failing takes at most this share of the time."""


def train_every(
    interval: int,
    read_settings: Callable[[], Settings],
    train: Callable[[Settings], object],
    tell: Callable[[str], None],
) -> NoReturn:
    """Train until SIGTERM or Ctrl-C, with the settings as they are at the start of each round.

    A round that is cut short leaves the active version as it was. Wrong settings are raised only at the very start.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    settings, last_word, last_fault = read_settings(), "", ""
    while True:
        started = time.monotonic()
        try:
            settings, last_fault = read_settings(), ""
        except (ShortlistError, OSError) as error:
            if str(error) != last_fault:
                tell(f"The settings cannot be read, so training goes on with the last ones that could. {error}")
            last_fault = str(error)
        word, pause = _round(settings, train, interval / SECOND)
        if word and word != last_word:
            tell(word)
        last_word = word
        time.sleep(max(pause - (time.monotonic() - started), min(pause, _LOOK_EVERY)))


def _round(settings: Settings, train: Callable[[Settings], object], seconds: float) -> tuple[str, float]:
    """What there is to say, and the seconds from the start of this round to the next."""
    try:
        with Store.open(settings, create="if_prepared") as store:
            is_due, has_model = has_news(store), bool(store.models.registry().models)
    except NotReadyError:
        raise  # The home is mistyped or gone, which no waiting cures.
    except ShortlistError as error:
        return f"Waiting for the store. {error}", min(seconds, _LOOK_EVERY)
    if not is_due and has_model:
        return "Nothing has changed since the last training: skipping this round.", seconds
    if not is_due:
        return "The store has no events yet: waiting for some.", min(seconds, _LOOK_EVERY)
    started = time.monotonic()
    try:
        train(settings)
    except Exception as error:
        cause = error if isinstance(error, ShortlistError | OSError) else traceback.format_exc()
        pause = _RETRY_AFTER if has_model else max(_LOOK_EVERY, (time.monotonic() - started) / _MAX_BUSY_SHARE)
        return f"This round failed, and the active version stays. {cause}", min(seconds, pause, _RETRY_AFTER)
    return "", seconds
