"""Shortlist from Python: what `shortlist.fit` and `shortlist.open` load on first use."""

from shortlist_trainer import restore_environment
from shortlist_trainer.api.fitting import fit
from shortlist_trainer.api.model import Model, open
from shortlist_trainer.api.notes import ShortlistWarning

__all__ = ["Model", "ShortlistWarning", "fit", "open"]

# The imports above have loaded the OpenMP runtimes, and the caller's child processes must not inherit our choice.
restore_environment()
