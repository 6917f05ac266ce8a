"""`shortlist keys`: who may call the API."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shortlist_cli.options import AsJson, Home

if TYPE_CHECKING:
    from shortlist.store.keys import KeyRecord

app = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")


@app.command()
def create(
    scope: Annotated[
        Literal["read", "write", "admin"],
        typer.Option(help="read recommends, write also records and upserts, admin also deletes."),
    ],
    name: Annotated[str, typer.Option(help="What the key is for.")] = "",
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Print a new key, once. From the first key on, every call needs one."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist.store.keys import Scope
    from shortlist_cli.display.terminal import note, print_json

    with Store.open(load_settings(home), create="if_prepared") as store:
        record, secret = store.keys.create(Scope(scope), name)
    if as_json:
        print_json(_described(record) | {"key": secret})
    else:
        print(secret, flush=True)
        note(f"Key {record.id} ({scope}) is shown only this once. Send it as `authorization: Bearer <key>`.")


@app.command("list")
def list_keys(as_json: AsJson = False, home: Home = None) -> None:
    """Show every key's id, scope and name."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import print_json, print_table, say

    with Store.open(load_settings(home), create="if_prepared") as store:
        keys = [_described(record) for record in store.keys.list()]
    if as_json:
        print_json(keys)
    elif keys:
        print_table(
            ["id", "scope", "name", "created", "revoked"], ([cell or "" for cell in key.values()] for key in keys)
        )
    else:
        say("There are no keys, so the API needs none. Make one with `shortlist keys create --scope read`.")


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `keys list` shows it.")], home: Home = None
) -> None:
    """Refuse a key from now on. Running gateways follow within seconds."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import note, say

    with Store.open(load_settings(home), create=False) as store:
        store.keys.revoke(key_id)
        say(f"Revoked key {key_id}.")
        if not store.keys.scopes():
            note("No valid key is left, so every call is refused until `shortlist keys create` makes one.")


def _described(record: "KeyRecord") -> dict[str, str | None]:
    from shortlist.data.times import to_datetime

    times = {"created_at": record.created_at, "revoked_at": record.revoked_at}
    texts = {name: to_datetime(time).isoformat(timespec="seconds") if time else None for name, time in times.items()}
    return {"id": record.id, "scope": record.scope, "name": record.name, **texts}
