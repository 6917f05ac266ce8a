"""A file in the home folder that names the demo's data set, so that its data never passes for anything else."""

from shortlist.store import Store

SIMULATED = "cinema"

_FILE_NAME = "demo"


def mark_as_demo(store: Store, dataset: str) -> None:
    (store.settings.home / _FILE_NAME).write_text(f"{dataset} {store.head().store_uuid}\n")


def holds_demo(store: Store, dataset: str) -> bool:
    mark = store.settings.home / _FILE_NAME
    return mark.exists() and mark.read_text() == f"{dataset} {store.head().store_uuid}\n"
