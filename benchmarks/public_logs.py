"""The public logs behind the real splits: where their files are, and how they become events and items."""

import hashlib
import sys
import tempfile
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import pandas as pd

_GITHUB = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 60
_TIME_TYPE = "datetime64[us, UTC]"


class LogTables(NamedTuple):
    events: pd.DataFrame
    items: pd.DataFrame


class PublicLog(NamedTuple):
    name: str
    repository_url: str
    """The address of a repository's files, at one commit."""
    folder: str
    """The log's folder in that repository."""
    file_names: Sequence[str]
    """The names that its files may have, in order. The checksum shows whether one is missing."""
    sha256: str
    """The checksum of the files, joined in that order."""
    read: Callable[[Sequence[Path]], LogTables]


def read_movietweetings(files: Sequence[Path]) -> LogTables:
    """Return every rating as an event, and the films with their titles, genres and years."""
    movies, ratings = ([line.split("::") for line in path.read_text("utf-8").splitlines()] for path in files)
    events = pd.DataFrame(ratings, columns=["user_id", "item_id", "value", "timestamp"]).astype({"value": float})
    events["timestamp"] = pd.to_datetime(events["timestamp"].astype(int), unit="s", utc=True).astype(_TIME_TYPE)
    items = pd.DataFrame(movies, columns=["item_id", "title", "genres"])
    items["genres"] = [genres.split("|") if genres else [] for genres in items["genres"]]
    items["year"] = items["title"].str.extract(r"\((\d{4})\)$", expand=False).astype(float)
    return LogTables(events.assign(event_type="rating"), items)


def read_online_retail(files: Sequence[Path]) -> LogTables:
    """Return the purchases of known customers, and each product's first description and median price."""
    rows = pd.concat((pd.read_csv(path, dtype={"StockCode": str}) for path in files), ignore_index=True)
    # A cancellation has a negative quantity. Postage and other fees have codes such as POST, not five digits.
    rows = rows[rows["CustomerID"].notna() & (rows["Quantity"] > 0) & rows["StockCode"].str.match(r"\d{5}")]
    events = pd.DataFrame(
        {
            "user_id": rows["CustomerID"].astype(int).astype(str),
            "item_id": rows["StockCode"],
            "timestamp": pd.to_datetime(rows["InvoiceDate"], utc=True).astype(_TIME_TYPE),
            "event_type": "purchase",
            "value": rows["Quantity"].astype(float),
        }
    )
    items = rows.groupby("StockCode").agg(description=("Description", "first"), price=("UnitPrice", "median"))
    return LogTables(events, items.rename_axis("item_id").reset_index())


MOVIETWEETINGS = PublicLog(
    "movietweetings",
    f"{_GITHUB}/RodolfoViana/MovieTweetings/004a80f1b271e900eea5a5e4b8b7ac6111db8095",
    "snapshots/100K",
    ("movies.dat", "ratings.dat"),
    "c31c17cdf6eab69f8aba26d8a1cbce822aa5600a3b7f85375510de91059eceff",
    read_movietweetings,
)
ONLINE_RETAIL = PublicLog(
    "online-retail",
    f"{_GITHUB}/databricks/Spark-The-Definitive-Guide/4ba5601eb9b9aed1d01ab79775e3af228216ff6f",
    "data/retail-data/by-day",
    # A day on which the shop was closed has no file.
    tuple(f"{day:%F}.csv" for day in pd.date_range("2010-12-01", "2011-12-09")),
    "589eb7f92993f886706fc7e7a2c2b250725b5c25bf2346e900ce0d0b1fbebb6f",
    read_online_retail,
)


def checked_files(log: PublicLog, folder: Path) -> list[Path]:
    """Return the log's files in a folder, or in the clone of its repository there. Exit if they are other files."""
    if (folder / log.folder).is_dir():
        folder /= log.folder
    files = [folder / name for name in log.file_names if (folder / name).is_file()]
    if not files:
        sys.exit(f"{folder} holds no {log.file_names[0]}: name a clone of the repository, or its folder {log.folder}.")
    if hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest() != log.sha256:
        sys.exit(f"The files in {folder} are incomplete or changed: get them from {log.repository_url}/{log.folder}.")
    return files


def download(log: PublicLog, downloads: Path) -> Path:
    """Return the log's folder under `downloads`. It appears only once it is whole, and is then used again."""
    folder = downloads / log.name
    if folder.is_dir():
        return folder
    downloads.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {log.repository_url}/{log.folder}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=downloads) as scratch:
        partial = Path(scratch, log.name)
        partial.mkdir()
        for name in log.file_names:
            if (content := _fetch(log, name)) is not None:
                (partial / name).write_bytes(content)
        checked_files(log, partial)
        partial.rename(folder)
    return folder


def _fetch(log: PublicLog, name: str) -> bytes | None:
    """Return a file's content, or None if the repository has no such file."""
    url = f"{log.repository_url}/{log.folder}/{name}"
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            return response.read()
    except (OSError, HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError) and error.code == HTTPStatus.NOT_FOUND:
            return None
        sys.exit(f"{url} could not be downloaded ({error}): try again, or name a local copy with --{log.name} DIR.")
