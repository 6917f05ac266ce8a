"""Text files: their encoding, and their lines."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import chardet

from shortlist.errors import InvalidInputError, option
from shortlist.io.readers.table import MAX_ROW_BYTES, row_too_long

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
"""A table holds too little prose to tell one legacy code page from another, so the others must be named."""

_SAMPLE_BYTES = 16 * 2**20

_FIRST_LINE_PAST_ASCII = re.compile(rb"[\x80-\xff][^\n]*\n?")


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    encoding: str

    @classmethod
    def at(cls, path: Path, name: str, encoding: str | None) -> "TextFile":
        if encoding is None:
            sample = _sample(path)
            found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False)
            encoding = found["encoding"]
        return cls(path, name, "utf-8-sig" if encoding in (None, "ascii", "utf-8") else str(encoding))

    @property
    def is_utf8(self) -> bool:
        return self.encoding == "utf-8-sig"

    def form(self, format_name: str) -> str:
        return format_name if self.is_utf8 else f"{format_name}, in {self.encoding}"

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                yield file
        except UnicodeError:
            raise self.undecodable() from None

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES + 1), ""), 1):
                if len(line) > MAX_ROW_BYTES:
                    raise row_too_long(self.name, number)
                yield line

    def undecodable(self) -> InvalidInputError:
        return InvalidInputError(
            f"{self.name} is not text in {'UTF-8' if self.is_utf8 else self.encoding} throughout",
            f"save it as UTF-8, or name its encoding, as in {option('encoding', 'cp1252')}.",
        )


def _sample(path: Path) -> bytes:
    """Return the bytes from which to detect the encoding.

    Any bytes are Windows-1252 to chardet, so one stray byte in the sample would garble a whole UTF-8 file.

    The sample ends with the first line that is not ASCII. A stray byte after that fails the decoding instead.
    """
    with path.open("rb") as file:
        top = file.read(_SAMPLE_BYTES)
    line = None if top.isascii() else _FIRST_LINE_PAST_ASCII.search(top)
    return top[: line.end()] if line else top
