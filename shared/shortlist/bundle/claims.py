"""Which versions each database still needs, where several keep their bundles in one place.

A copy of a database has the original's UUID and names its bundles, and neither can read the other's registry. So each
trainer and service leaves a claim: a small file, named after its database, that lists its versions.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from shortlist.system.files import atomic_file
from shortlist.system.s3 import Place

CLAIMS = "claims"


@dataclass(frozen=True, slots=True)
class Claims:
    """The claims on the bundles of one store UUID."""

    folder: Path | Place

    def read(self) -> dict[str, set[int]]:
        """Return the versions of each claimant."""
        claims = {}
        for file in self.folder.files() if isinstance(self.folder, Place) else self.folder.glob("[!.]*"):
            with suppress(FileNotFoundError):
                words = (self.folder / file.name).read_bytes().split()
                claims[file.name] = {int(word) for word in words if word.isdigit()}
        return claims

    def of_others(self, claimant: str | None) -> set[int]:
        return {version for name, versions in self.read().items() if name != claimant for version in versions}

    def write(self, claimant: str, versions: set[int]) -> None:
        """Replace a claim, whole or not at all."""
        text = " ".join(map(str, sorted(versions))).encode()
        if isinstance(self.folder, Place):
            (self.folder / claimant).write_bytes(text)
        else:
            self.folder.mkdir(parents=True, exist_ok=True)
            with atomic_file(self.folder / claimant) as file:
                file.write(text)

    def cover(self, claimant: str, versions: set[int]) -> None:
        """Claim these versions unless that has been done. Later ones stay claimed, as a trainer may be at work."""
        claimed = self.read().get(claimant, set())
        if not versions <= claimed:
            self.write(claimant, versions | {version for version in claimed if version > max(versions)})

    def withdraw(self, claimant: str) -> None:
        with suppress(FileNotFoundError):
            (self.folder / claimant).unlink()
