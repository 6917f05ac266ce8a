"""A file in the home folder that names the demo's data set, so that its data never passes for anything else."""

from shortlist.store import Store
from shortlist.system.files import atomic_file

SIMULATED = "cinema"

_FILE_NAME = "demo"


def mark_as_demo(store: Store, dataset: str) -> None:
    with atomic_file(store.settings.home / _FILE_NAME) as file:
        file.write(f"{dataset} {store.head().store_uuid}\n".encode())


def demo_dataset(store: Store) -> str | None:
    """Return the name of the demo's data set, if the store holds one."""
    mark = store.settings.home / _FILE_NAME
    if not mark.is_file():
        return None
    dataset, _, store_uuid = mark.read_text().strip().partition(" ")
    return dataset if store_uuid == store.head().store_uuid else None


def holds_demo(store: Store, dataset: str) -> bool:
    return demo_dataset(store) == dataset
