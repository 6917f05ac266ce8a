"""A backup is a folder: the store as a SQLite file, whichever database it came from, its bundles, and checksums."""

from shortlist.backup.restoring import Restored, restore
from shortlist.backup.saving import Saved, back_up

__all__ = ["Restored", "Saved", "back_up", "restore"]
