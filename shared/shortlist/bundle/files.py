"""Writing and reading a bundle's files."""

import json
import mmap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock

from shortlist.bundle import format_1
from shortlist.bundle.manifest import Manifest
from shortlist.bundle.mapping import Mapped, map_copy, remove_unused_copies
from shortlist.data.log_time import LogTime
from shortlist.errors import UnavailableError
from shortlist.model.content.items import ItemContent
from shortlist.model.embeddings import Embeddings
from shortlist.model.first_stage import FirstStage, arrays_of
from shortlist.model.index import Index
from shortlist.model.item_graph import ItemGraph
from shortlist.model.spec import ModelSpec
from shortlist.numeric.arrays import Array
from shortlist.ranking.forest import Forest
from shortlist.system.files import file_checksum, folder_checksums, publish
from shortlist.system.s3 import Place

Arrays = TypeVar("Arrays", ItemContent, Embeddings, ItemGraph, Forest)
UNFINISHED = ".unfinished"
"""The suffix of a folder that is still being written."""
MANIFEST = "manifest.json"
_LOCK = ".lock"


class DamagedBundleError(UnavailableError):
    """A file of a bundle is missing or differs from its checksum. Unlike an outage, this does not pass."""


@dataclass(frozen=True, slots=True)
class Ranker:
    forest: Forest
    lightgbm_text: str


@dataclass(frozen=True, slots=True)
class ModelArtifacts:
    spec: ModelSpec
    log_time: LogTime
    content: ItemContent
    first_stage: FirstStage
    rankers: Mapping[str, Ranker]


def write_bundle(folder: Path, artifacts: ModelArtifacts, manifest: Manifest) -> Manifest:
    """Write the folder whole and sync it, or not at all. Returns the manifest with its checksums."""
    draft = folder.with_suffix(UNFINISHED)
    draft.mkdir(parents=True)
    (draft / "spec.json").write_text(artifacts.spec.model_dump_json(), encoding="utf-8")
    (draft / "log_time.json").write_text(artifacts.log_time.model_dump_json(), encoding="utf-8")
    artifacts.first_stage.index.write(draft / "index.faiss")
    for name, array in _named_arrays(artifacts):
        np.save(draft / f"{name}.npy", array, allow_pickle=False)
    for name, ranker in artifacts.rankers.items():
        (draft / f"rankers.{name}.txt").write_text(ranker.lightgbm_text, encoding="utf-8")
    manifest = manifest.model_copy(update={"checksums": folder_checksums(draft)})
    (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    publish(draft, folder)
    return manifest


@dataclass(frozen=True)
class Bundle:
    """Reads the parts that a service needs, and checks each against the registry's manifest."""

    folder: Path
    manifest: Manifest
    find_origin: Callable[[], Place] | None = None
    """Given for a bundle in a bucket. The folder then holds copies, each fetched if it is missing or damaged."""

    @cached_property
    def origin(self) -> Place | None:
        """Return the bundle's folder in the bucket.

        Looked up when it is first needed, so that a service with whole copies starts while the storage is away.
        """
        return self.find_origin() if self.find_origin else None

    def spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self._json("spec.json", format_1.spec) | {"sources": self.manifest.sources})

    def log_time(self) -> LogTime:
        return LogTime.model_validate(self._json("log_time.json", format_1.log_time))

    def content(self) -> ItemContent:
        return self._read(ItemContent, "content")

    def forests(self) -> dict[str, Forest]:
        """Return each ranker's trees by its name. One that had too little data has none."""
        return {name: self._read(Forest, f"rankers.{name}") for name in self.manifest.rankers}

    def first_stage(self) -> FirstStage:
        source_arrays: dict[str, dict[str, Array]] = {}
        for name in self._stored_names:
            if name.startswith("sources."):
                _, source, field, _ = name.split(".")
                source_arrays.setdefault(source, {})[field] = self._array(f"sources.{source}.{field}")
        return FirstStage(
            self._read(Embeddings, "embeddings"),
            self._mapped("index.faiss", Index.read),
            source_arrays,
            self._array("token_popularity"),
            self._read(ItemGraph, "taken_together"),
        )

    def check(self) -> None:
        """Raise if any file is missing or damaged. A copy proves nothing, since other machines read the origin."""
        for name in self.manifest.checksums:
            if self.origin:
                self._verify(name, self.origin / name, (self.origin / name).checksum)
            else:
                self._checked(name)

    @cached_property
    def _stored_names(self) -> dict[str, str]:
        """Return the name of each file in the folder, by what today's format calls it."""
        is_old = self.manifest.format_version == 1
        return {format_1.file_name(name) if is_old else name: name for name in self.manifest.checksums}

    def _json(self, name: str, from_format_1: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Any]:
        stored: dict[str, Any] = json.loads(self._checked(self._stored_names[name]).read_bytes())
        return from_format_1(stored) if self.manifest.format_version == 1 else stored

    def _read(self, kind: type[Arrays], prefix: str) -> Arrays:
        remove_unused_copies()
        return kind(**{field.name: self._array(f"{prefix}.{field.name}") for field in fields(kind)})

    def _array(self, name: str) -> Array:
        """Map an array copy-on-write: workers share its pages, but for the rows of items that have changed since."""
        array = np.asarray(self._mapped(f"{name}.npy", _load_array))
        array.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].sum()  # Reading each page now spares requests the faults.
        return array

    def _mapped(self, name: str, read: Callable[[Path, bool], Mapped]) -> Mapped:
        stored = self._stored_names[name]
        return map_copy(self._checked(stored), self.manifest.checksums[stored], read)

    def _checked(self, name: str) -> Path:
        path = self.folder / name
        if self.find_origin:
            self._fetch(path)
        else:
            self._verify(name, path, lambda: file_checksum(path))
        return path

    def _fetch(self, path: Path) -> None:
        """Download a file, one process at a time, so that all the workers of a machine map the same file."""
        draft, wanted = path.with_name(path.name + UNFINISHED), self.manifest.checksums.get(path.name)

        def is_here() -> bool:
            return path.exists() and file_checksum(path) == wanted

        try:
            if is_here():  # Asked before the lock too, which a read-only home could not give.
                return
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / _LOCK):
                if not is_here() and self.origin:
                    source = self.origin / path.name
                    with suppress(FileNotFoundError):
                        source.download(draft)
                    if file_checksum(draft) != wanted:
                        self._verify(path.name, source, source.checksum)
                        raise UnavailableError(f"{source} was damaged on its way here", "try again.")
                    publish(draft, path)
        except OSError as error:
            raise UnavailableError(
                f"{path} cannot be copied from the bucket ({error.strerror})", "give the home folder room and rights."
            ) from None

    def _verify(self, name: str, where: Path | Place, checksum: Callable[[], str]) -> None:
        try:
            if checksum() == self.manifest.checksums.get(name):
                return
            problem = "does not match its checksum"
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        raise DamagedBundleError(f"{where} {problem}", "run `shortlist train`, or `shortlist models rollback`.")


def _named_arrays(artifacts: ModelArtifacts) -> Iterator[tuple[str, Array]]:
    first_stage = artifacts.first_stage
    parts: dict[str, Any] = {
        "content": artifacts.content,
        "embeddings": first_stage.embeddings,
        "taken_together": first_stage.taken_together,
    }
    parts |= {f"rankers.{name}": ranker.forest for name, ranker in artifacts.rankers.items()}
    groups: dict[str, Mapping[str, Array]] = {prefix: arrays_of(part) for prefix, part in parts.items()}
    groups |= {f"sources.{name}": arrays for name, arrays in first_stage.source_arrays.items()}
    yield "token_popularity", first_stage.token_popularity
    for prefix, arrays in groups.items():
        yield from ((f"{prefix}.{name}", array) for name, array in arrays.items())


def _load_array(path: Path, mapped: bool) -> Array:
    array: Array = np.load(path, mmap_mode="c" if mapped else None, allow_pickle=False)
    return array
