"""MovieLens latest-small, from GroupLens. Its terms are narrower than our licence, so each user gets their own copy."""

import http.client
import urllib.request
from collections.abc import Callable
from pathlib import Path

from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.io.readers.archives import unzip, zip_members
from shortlist.settings import Settings
from shortlist.system.files import publish
from shortlist.system.scratch import scratch_folder

_TERMS = (
    "MovieLens belongs to GroupLens Research, at the University of Minnesota. In short, its terms are: use it for "
    "research; credit it in what you publish; imply no endorsement; pass it on only under the same terms; and ask "
    "GroupLens first before any use that is commercial or earns revenue. It comes with no warranty."
)
_FILES = ("ratings.csv", "movies.csv")
_FULL_TERMS = "README.txt"
_MAX_BYTES = 32 * 2**20
"""The archive has about 1 MB."""

_TIMEOUT_SECONDS = 30


def fetch(settings: Settings, url: str | None = None, note: Callable[[str], object] = print) -> tuple[Path, Path]:
    """Return the paths of the events and of the items. They are downloaded to the home folder once."""
    url = url or settings.importing.movielens_url
    folder = settings.home / "movielens"
    events, items = (folder / name for name in _FILES)
    note(_TERMS)
    if not (events.is_file() and items.is_file()):
        settings.make_home()
        note(f"Downloading {url}")
        with scratch_folder(settings.home) as scratch:
            archive = scratch / "archive.zip"
            archive.write_bytes(_download(url))
            _unpack(archive, url, folder)
    if (folder / _FULL_TERMS).is_file():
        note(f"The full terms are in {folder / _FULL_TERMS}.")
    return events, items


def _download(url: str) -> bytes:
    if not url.startswith(("https://", "http://")):
        raise InvalidInputError(f"{url} is not a web address", "correct movielens_url in [importing].")
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content: bytes = response.read(_MAX_BYTES + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UnavailableError(
            f"MovieLens could not be downloaded from {url} ({getattr(error, 'reason', error)})",
            "check the connection, or run `shortlist demo`, which needs no download.",
        ) from None
    if len(content) > _MAX_BYTES:
        raise InvalidInputError(f"{url} is far larger than MovieLens latest-small", "give it to `shortlist import`.")
    return content


def _unpack(archive: Path, url: str, folder: Path) -> None:
    name = f"The download from {url}"
    wanted = [member for member in zip_members(archive, name) if member.name in (*_FILES, _FULL_TERMS)]
    if missing := [file for file in _FILES if file not in {member.name for member in wanted}]:
        raise InvalidInputError(f"{name} holds no {missing[0]}", "correct movielens_url in [importing].")
    copies = list(unzip(archive, name, wanted, archive.parent))
    folder.mkdir(exist_ok=True)
    for member, copy in copies:
        publish(copy, folder / member.name)
