"""Lets code that works on paths work on a bucket, by way of the temporary folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shortlist.errors import InvalidInputError
from shortlist.settings.s3 import S3Settings
from shortlist.system.s3 import BucketError, Place, is_in_bucket
from shortlist.system.scratch import scratch_folder


@contextmanager
def destination(name: str, s3: S3Settings, new: bool = False) -> Iterator[Path]:
    """Yield where to write a file or a folder.

    One that is meant for a bucket goes there once the block has ended well.
    """
    if not is_in_bucket(name):
        yield local_path(name)
        return
    place = Place.at(name, s3)
    place.check_bucket()
    if new and place.files():
        raise InvalidInputError(f"{place} already exists", "name a new or empty folder.")
    with scratch_folder() as scratch:
        path = scratch / f"out{Path(place.name).suffix}"
        yield path
        try:
            if path.is_dir():
                place.upload_folder(path)
            else:
                place.upload(path)
        except BaseException:
            if new:
                with suppress(BucketError):
                    place.remove_folder()
            raise


@contextmanager
def fetched_file(name: str, s3: S3Settings) -> Iterator[Path | None]:
    """Yield a local path of the file, or None if there is no such file."""
    if not is_in_bucket(name):
        yield path if (path := local_path(name)).is_file() else None
        return
    place = Place.at(name, s3)
    with scratch_folder() as scratch:
        copy = scratch / f"copy{Path(place.name).suffix}"
        try:
            place.download(copy)
        except FileNotFoundError:
            copy.unlink()
        yield copy if copy.exists() else None


@contextmanager
def fetched_folder(name: str, s3: S3Settings) -> Iterator[Path]:
    if not is_in_bucket(name):
        yield local_path(name)
        return
    with scratch_folder() as scratch:
        if not Place.at(name, s3).download_folder(scratch):
            raise InvalidInputError(f"There is no folder {name}", "check the address.")
        yield scratch


def local_path(name: str) -> Path:
    """Return a name as a path, and refuse a URL.

    Another storage's address would pass for a relative path, and a folder such as `gs:` would be made.
    """
    if "://" in name:
        raise InvalidInputError("Of addresses, only s3:// can be used here", "give that, or a path on this disk.")
    return Path(name)
