"""Compressed files are unpacked to a scratch folder, within a limit."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import IO

import pyarrow as pa

from shortlist.errors import InvalidInputError

_MAX_EXPANSION = 200
"""Logs shrink 5 to 30 times. A file made to fill the disk shrinks about 1,000 times or more."""

_ALWAYS_ALLOWED_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**20
_MAX_MEMBERS = 10_000

CODECS = {b"\x1f\x8b": "gzip", **{b"BZh%d" % level: "bz2" for level in range(1, 10)}, b"\x28\xb5\x2f\xfd": "zstd"}
"""The kinds of compression, by the first bytes of the file."""


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * packed):
        raise InvalidInputError(
            f"{name} expands to over {_MAX_EXPANSION} times its size, which is the limit",
            "if you trust it, save it without compression and import that.",
        )


def decompress(path: Path, name: str, codec: str, scratch: Path) -> Path:
    try:
        with pa.OSFile(str(path)) as packed, pa.CompressedInputStream(packed, codec) as stream:
            return copy_to_scratch(stream, name, scratch, packed)
    except (OSError, pa.ArrowException) as error:
        raise _damaged(name, error) from None


def zip_members(path: Path, name: str) -> list[PurePath]:
    """Return the archive's files.

    `zipfile` never reads past the size that a member declares, so that size can be trusted.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise _damaged(name, error) from None
    if len(members) > _MAX_MEMBERS:
        raise InvalidInputError(f"{name} holds over {_MAX_MEMBERS:,} files, which is the limit", "unpack it first.")
    check_expansion(name, path.stat().st_size, sum(member.file_size for member in members))
    return [PurePath(member.filename) for member in members]


def unzip(path: Path, name: str, wanted: Sequence[PurePath], scratch: Path) -> Iterator[tuple[PurePath, Path]]:
    """Yield each wanted member, and its copy. A member's own name never becomes a path on disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            by_name = {PurePath(member.filename): member for member in archive.infolist()}
            for member in wanted:
                with archive.open(by_name[member]) as stream:
                    yield member, copy_to_scratch(stream, name, scratch)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, UnicodeError, RuntimeError) as error:
        raise _damaged(name, error) from None


def copy_to_scratch(stream: IO[bytes], name: str, scratch: Path, packed: IO[bytes] | None = None) -> Path:
    """Copy a stream to a scratch file. `packed` is the file that the stream unpacks, if it does."""
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        while chunk := stream.read(_CHUNK_BYTES):
            copy.write(chunk)
            if packed is not None:
                check_expansion(name, packed.tell(), copy.tell())
    return Path(copy.name)


def _damaged(name: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(f"{name} cannot be unpacked ({error})", "get a whole copy, with no password.")
