"""Trains again and again, while serving goes on."""

import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

from shortlist.data.times import SECOND
from shortlist.errors import NotReadyError, ShortlistError, Spelling, as_argument
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist_trainer.training import has_news

_POLL_SECONDS = 2.0
"""How often the store is checked while there is no model yet, or while the database is away."""

_RETRY_SECONDS = 300.0
"""The wait after a round has failed."""

_MAX_BUSY_SHARE = 0.1
"""With no model yet a round is tried again sooner, but failing takes at most this share of the time."""


def train_every(
    interval: int,
    read_settings: Callable[[], Settings],
    train: Callable[[Settings], object],
    tell: Callable[[str], None],
    spelling: Spelling = as_argument,
    activate: bool = True,
) -> NoReturn:
    """Train until SIGTERM or Ctrl-C, with the settings as they are at the start of each round.

    A round that is cut short leaves the active version as it was. Wrong settings are raised only at the very start.
    Later errors go to `tell`, with options in this spelling. `activate` says whether `train` activates its versions.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    settings, last_message, last_fault = read_settings(), "", ""
    while True:
        started = time.monotonic()
        try:
            settings, last_fault = read_settings(), ""
        except (ShortlistError, OSError) as error:
            if (fault := _describe(error, spelling)) != last_fault:
                tell(f"The settings cannot be read, so training goes on with the last ones that could. {fault}")
            last_fault = fault
        message, pause = _round(settings, train, interval / SECOND, spelling, activate)
        if message and message != last_message:
            tell(message)
        last_message = message
        time.sleep(max(pause - (time.monotonic() - started), min(pause, _POLL_SECONDS)))


def _round(
    settings: Settings, train: Callable[[Settings], object], seconds: float, spelling: Spelling, activate: bool
) -> tuple[str, float]:
    """Train if there is news. Return a message for the user, and the seconds from this round's start to the next's."""
    try:
        with Store.open(settings, create="if_prepared") as store:
            is_due, has_model = has_news(store, activate), bool(store.models.registry().models)
    except NotReadyError:
        raise  # The home is mistyped or gone, which no waiting cures.
    except ShortlistError as error:
        return f"Waiting for the store. {_describe(error, spelling)}", min(seconds, _POLL_SECONDS)
    if not is_due and has_model:
        return "Nothing has changed since the last training: skipping this round.", seconds
    if not is_due:
        return "The store has no events yet: waiting for some.", min(seconds, _POLL_SECONDS)
    started = time.monotonic()
    try:
        train(settings)
    except Exception as error:
        cause = _describe(error, spelling) if isinstance(error, ShortlistError | OSError) else traceback.format_exc()
        pause = _RETRY_SECONDS if has_model else max(_POLL_SECONDS, (time.monotonic() - started) / _MAX_BUSY_SHARE)
        return f"This round failed, and the active version stays. {cause}", min(seconds, pause, _RETRY_SECONDS)
    return "", seconds


def _describe(error: Exception, spelling: Spelling) -> str:
    if isinstance(error, ShortlistError):
        error.spelling = spelling
    return str(error)
