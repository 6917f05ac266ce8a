"""Files in S3-compatible storage, through fsspec. Each appears whole or not at all, and no error repeats a key."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from shortlist.errors import InvalidInputError, ShortlistError, UnavailableError
from shortlist.settings import Settings
from shortlist.settings.s3 import BUCKET_URL, SCHEME, S3Settings
from shortlist.system.files import checksum_of_chunks

_PART_BYTES = 16 * 2**20
_PARTS_AT_ONCE = 2
"""By default s3fs holds half a gigabyte of a file in memory."""

_CLIENT = {"connect_timeout": 5, "read_timeout": 30, "retries": {"mode": "standard", "total_max_attempts": 3}}
"""botocore repeats a call, with backoff, after a 500, a 503, throttling or a lost connection."""
_S3FS_ATTEMPTS = 2
"""s3fs repeats no 500 or 503, but it does repeat a body that was cut short. The two counts multiply on a timeout."""


class BucketError(UnavailableError):
    """The storage is away or refuses us, which says nothing about the files in it."""


def is_in_bucket(name: object) -> bool:
    return str(name).startswith(SCHEME)


@dataclass(frozen=True, slots=True)
class Place:
    """A file or a folder. Reading a file that is not there raises `FileNotFoundError`."""

    url: str
    settings: S3Settings

    @classmethod
    def at(cls, url: str, settings: S3Settings) -> "Place":
        if not re.fullmatch(BUCKET_URL, url):
            raise InvalidInputError(
                "An S3 address is s3://BUCKET/PATH", "its endpoint and keys go in the [s3] settings."
            )
        return cls(url.rstrip("/"), settings)

    def __str__(self) -> str:
        return self.url

    def __truediv__(self, name: object) -> "Place":
        return replace(self, url=f"{self.url}/{name}")

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def check_bucket(self) -> None:
        """Raise now what would otherwise be raised after a long job."""
        with self._storage() as storage, suppress(FileNotFoundError):
            storage.call_s3("list_objects_v2", Bucket=self._bucket, Prefix=f"{self._key}/".lstrip("/"), MaxKeys=1)
            return
        raise BucketError(f"There is no bucket {self._bucket}", "create it, or correct the address.")

    def files(self) -> list[PurePosixPath]:
        """Return the names of all the files below a folder."""
        try:
            with self._storage() as storage:
                found, start = storage.find(f"{self.url}/"), f"{self.url.removeprefix(SCHEME)}/"
        except FileNotFoundError:
            self.check_bucket()
            return []
        names = [PurePosixPath(path[len(start) :]) for path in found if path.startswith(start) and path[-1] != "/"]
        # A name in a bucket is any text, and must not lead a copy out of its folder.
        return sorted(name for name in names if not name.is_absolute() and ".." not in name.parts)

    def matches(self) -> list["Place"]:
        """Return the file of this very name, or else those that fit it as a pattern."""
        with self._storage() as storage:
            if storage.isfile(self.url):
                return [self]
            found = storage.glob(self.url, detail=True)
        return [replace(self, url=SCHEME + path) for path in sorted(found) if found[path]["type"] == "file"]

    def checksum(self) -> str:
        return checksum_of_chunks(self._chunks())

    def read_bytes(self) -> bytes:
        with self._storage() as storage:
            return bytes(storage.cat_file(self.url))

    def write_bytes(self, content: bytes) -> None:
        with self._storage() as storage:
            storage.pipe_file(self.url, content)

    def unlink(self) -> None:
        with self._storage() as storage:
            storage.rm_file(self.url)

    def download(self, path: Path) -> None:
        with path.open("wb") as copy:
            for chunk in self._chunks():
                copy.write(chunk)

    def upload(self, path: Path) -> None:
        with self._storage() as storage:
            storage.put_file(str(path), self.url, chunksize=_PART_BYTES)

    def download_folder(self, folder: Path) -> bool:
        """Download a folder, and return whether there was anything in it."""
        names = self.files()
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).download(folder / name)
        return bool(names)

    def upload_folder(self, folder: Path) -> None:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            (self / path.relative_to(folder).as_posix()).upload(path)

    def remove_folder(self) -> None:
        for name in self.files():
            (self / name).unlink()

    @property
    def _bucket(self) -> str:
        return self.url.removeprefix(SCHEME).partition("/")[0]

    @property
    def _key(self) -> str:
        return self.url.removeprefix(SCHEME).partition("/")[2]

    def _chunks(self) -> Iterator[bytes]:
        """Yield the file's bytes apart from their writing, so that a full disk is not blamed on the storage."""
        with self._storage() as storage, storage.open(self.url) as file:
            while chunk := file.read(_PART_BYTES):
                yield chunk

    @contextmanager
    def _storage(self) -> Iterator[Any]:
        """Yield the file system, and turn its failures into `BucketError`.

        A server's own words are not passed on, since they can hold the access key.
        """
        try:
            yield _file_system(self.settings)
        except ShortlistError:
            raise
        except FileNotFoundError:
            raise FileNotFoundError(2, "No such file", self.url) from None
        except Exception as error:
            kind = type(error.__cause__ or error).__name__
            if isinstance(error, PermissionError) or "Credential" in kind:
                raise BucketError(f"Access to {self} was refused", "check the [s3] keys and their rights.") from None
            where = self.settings.endpoint or "the default endpoint"
            raise BucketError(f"{self} cannot be used at {where} ({kind})", "check [s3] and the storage.") from None


def bucket_of(settings: Settings, store_uuid: str) -> Place | None:
    """Return where a store's bundles are. Its UUID keeps two stores apart, and one from itself before a restore."""
    return Place.at(settings.bundles_url, settings.s3) / store_uuid if settings.bundles_url else None


def _file_system(settings: S3Settings) -> Any:
    try:
        from s3fs import S3FileSystem  # Half a second, which only those who use it pay.
    except ImportError:
        raise InvalidInputError("S3 needs an extra", 'run `pip install ".[s3]"` in a clone of Shortlist.') from None
    # fsspec keeps one instance, and so one pool of connections, for each set of arguments.
    storage = S3FileSystem(
        endpoint_url=settings.endpoint,
        key=settings.access_key and settings.access_key.get_secret_value(),
        secret=settings.secret_key and settings.secret_key.get_secret_value(),
        client_kwargs={"region_name": settings.region},
        config_kwargs=_CLIENT,
        default_block_size=_PART_BYTES,
        default_cache_type="none",
        max_concurrency=_PARTS_AT_ONCE,
        use_listings_cache=False,
    )
    storage.retries = _S3FS_ATTEMPTS
    return storage
