"""`shortlist models`: the registry of trained versions."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shortlist_cli.options import AsJson, Home

if TYPE_CHECKING:
    from shortlist.data.records import ModelRecord, Registry

app = typer.Typer(no_args_is_help=True, help="List the model versions, and choose the active one.")

_PINNED = "It stays active, whatever is trained, until `shortlist models unpin`."


@app.command("list")
def list_models(as_json: AsJson = False, home: Home = None) -> None:
    """Show each version, with its quality on held-out time."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import print_json, print_table, say

    with Store.open(load_settings(home), create=False) as store:
        registry = store.models.registry()
    models = [_described(record, registry) for record in registry.models]
    if as_json:
        print_json(models)
    elif models:
        print_table([">version", "state", "trained", ">events", "ordering", ">MNAP@20"], map(_row, models))
    else:
        say("There is no model yet. Make one with `shortlist train`.")


@app.command()
def activate(version: Annotated[int, typer.Argument(help="As `models list` shows it.")], home: Home = None) -> None:
    """Serve this version, and keep it until it is unpinned."""
    from shortlist.bundle.checks import check_bundle
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import say

    with Store.open(load_settings(home), create=False) as store:
        check_bundle(store, version)
        store.models.activate(version)
    say(f"Version {version} is active. {_PINNED}")


@app.command()
def rollback(home: Home = None) -> None:
    """Go back to the version that was active before, and keep it until it is unpinned."""
    from shortlist.bundle.checks import check_bundle
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import say

    with Store.open(load_settings(home), create=False) as store:
        check_bundle(store, store.models.registry().previous)
        say(f"Version {store.models.rollback()} is active. {_PINNED}")


@app.command()
def unpin(home: Home = None) -> None:
    """Let training activate its versions again."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import say

    with Store.open(load_settings(home), create=False) as store:
        store.models.unpin()
    say("No version is pinned: the next training may activate its own.")


def _described(record: "ModelRecord", registry: "Registry") -> dict[str, Any]:
    """Return a version's row. The manifest is read loosely, so that one in another bundle format is still listed."""
    from shortlist.bundle.manifest import HORIZON, RANKER
    from shortlist.data.times import to_datetime

    manifest = json.loads(record.manifest)
    # Format 1 has its one ranker's fields at the top.
    ranker = manifest.get("rankers", {}).get(HORIZON, manifest)
    ordering = ranker.get("ordering") or ranker.get("baseline") or RANKER
    return {
        "version": record.version,
        "active": record.version == registry.active,
        "previous": record.version == registry.previous,
        "pinned": record.version == registry.active and registry.pinned,
        "created_at": to_datetime(record.created_at).isoformat(timespec="seconds"),
        "events": manifest.get("events", 0),
        "ordering": ordering,
        "mnap": (ranker.get("quality") or {}).get("mnap", {}).get(ordering),
    }


def _row(model: dict[str, Any]) -> list[object]:
    state = ", ".join(name for name in ("active", "pinned", "previous") if model[name])
    mnap = "not measured" if model["mnap"] is None else f"{model['mnap']:.4f}"
    return [model["version"], state, model["created_at"], f"{model['events']:,}", model["ordering"], mnap]
