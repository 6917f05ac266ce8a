"""`shortlist backup` and `shortlist restore`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from shortlist_cli.options import AsJson, Home


def backup(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Copy the store and its models to a folder. Safe while serving."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist.store.backup import back_up
    from shortlist_cli.output import note, print_json, say

    with Store.open(load_settings(home), create=False) as store:
        saved = back_up(store, out.absolute())
    for version in saved.missing_versions:
        note(f"Warning: the backup lacks model version {version}, because {store.settings.bundles} does.")
    if as_json:
        print_json({"folder": out, **asdict(saved)})
    else:
        say(f"Backed up the store to {out}. Model versions: {', '.join(map(str, saved.versions)) or 'none'}.")


def restore(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `shortlist backup` wrote.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the data that the store holds.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Replace the store and its models by a backup. Deleted users and revoked keys stay so."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist.store import backup as backups
    from shortlist_cli.output import print_json, say

    with Store.open(load_settings(home)) as store:
        restored = backups.restore(store, folder, force)
    if as_json:
        print_json(asdict(restored))
        return
    say(f"Restored {folder}. Users: {restored.users:,}. Active model version: {restored.active_version or 'none'}.")
    if restored.users_kept_deleted:
        say(f"Users who were deleted after the backup, and stay deleted: {restored.users_kept_deleted:,}.")
