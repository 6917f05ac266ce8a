"""Shortlist: personal top-N lists from an event log.

    model = shortlist.fit(events, items=items, home="shop")
    model.recommend(["ann", "bob"], count=10)

`shortlist.open("shop")` opens that model again. An app that calls a server starts at `shortlist.client`.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

_FROM_THE_TRAINER = ("Model", "ShortlistWarning", "fit", "open")
"""Loaded on first use: they take seconds to import, and the client's distribution comes without them."""

if TYPE_CHECKING:
    from shortlist_trainer.api import Model as Model
    from shortlist_trainer.api import ShortlistWarning as ShortlistWarning
    from shortlist_trainer.api import fit as fit
    from shortlist_trainer.api import open as open
else:

    def __getattr__(name: str) -> object:
        if name not in _FROM_THE_TRAINER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if not find_spec("shortlist_trainer"):
            raise ImportError(
                f"shortlist.{name} needs the whole of Shortlist, and only its client is installed: "
                "run `pip uninstall shortlist-client`, and then `pip install .` in a clone of Shortlist."
            )
        import shortlist_trainer.api

        return getattr(shortlist_trainer.api, name)

    def __dir__() -> list[str]:
        return [*globals(), *_FROM_THE_TRAINER] if find_spec("shortlist_trainer") else list(globals())
