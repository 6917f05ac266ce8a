"""The failures that a user can cause or cure. Each message names the cause and the cure."""


class ShortlistError(Exception):
    """Shown to the user as one sentence, without a traceback."""


class InvalidInputError(ShortlistError):
    """A request, file or setting is wrong or past a limit. Nothing was stored."""


class NotReadyError(ShortlistError):
    """The store lacks what the call needs, such as events or an active model."""


class UnavailableError(ShortlistError):
    """The database or a service cannot be reached now. The call is safe to repeat."""


class VersionNotLoadedError(UnavailableError):
    """A stage was asked for a model version that it does not hold."""
