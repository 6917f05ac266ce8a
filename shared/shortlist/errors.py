"""The failures that a user can cause or cure. Each has a message that names the cause, and a hint at the cure.

The library does not know whether it was called from Python or from the command line. So it marks an option's name with
`option`, and each front end spells the marks in its own way.
"""

import re
from collections.abc import Callable

Spelling = Callable[[str, str], str]
"""Spells an option from its name, and its value or the empty text."""

_MARK = re.compile("\ue000([a-z_]+) ([^\ue001]*)\ue001")


def option(name: str, value: str = "") -> str:
    """Return a mark that stands for an option in a text. The name is that of the Python argument."""
    return f"\ue000{name} {value}\ue001"


def as_argument(name: str, value: str) -> str:
    return f'{name}="{value}"' if value else f"`{name}`"


def spelled(text: str, spelling: Spelling = as_argument) -> str:
    """Return the text with each option's mark spelled out."""
    return _MARK.sub(lambda mark: spelling(mark[1], mark[2]), text)


class ShortlistError(Exception):
    """The base of every error that is shown to the user as one sentence, without a traceback."""

    def __init__(self, message: str = "", hint: str = "") -> None:
        super().__init__(message, hint)
        self._parts = message, hint
        self.spelling: Spelling = as_argument

    @property
    def message(self) -> str:
        """What went wrong."""
        return spelled(self._parts[0], self.spelling)

    @property
    def hint(self) -> str:
        """What to do about it, or the empty text."""
        return spelled(self._parts[1], self.spelling)

    def __str__(self) -> str:
        return f"{self.message}: {self.hint}" if self.hint else self.message


class InvalidInputError(ShortlistError):
    """A request, file or setting is wrong or past a limit. Nothing was stored."""


class NotReadyError(ShortlistError):
    """The store lacks what the call needs, such as events or an active model."""


class UnavailableError(ShortlistError):
    """The database or a service cannot be reached now. The call is safe to repeat."""


class VersionNotLoadedError(UnavailableError):
    """A stage was asked for a model version that it does not hold."""
