"""`shortlist backup` and `shortlist restore`."""

from dataclasses import asdict
from typing import Annotated

import typer

from shortlist_cli.options import AsJson, Home
from shortlist_cli.stopping import clean_stop


@clean_stop()
def backup(
    out: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder, here or at s3://.")],
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Copy the store and its models to a folder. Safe while serving."""
    from shortlist.backup import back_up
    from shortlist.io.transfers import destination
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import note, print_json, say

    with Store.open(load_settings(home), create=False) as store, destination(out, store.settings.s3, new=True) as to:
        saved = back_up(store, to.absolute())
    for version in saved.missing_versions:
        repository = store.settings.bundles_url or store.settings.bundles
        note(f"Warning: the backup lacks model version {version}, because {repository} does.")
    for version in saved.damaged_versions:
        note(f"Warning: model version {version} was saved, but its files are damaged. Train again.")
    if as_json:
        print_json({"folder": out, **asdict(saved)})
    else:
        say(f"Backed up the store to {out}. Model versions: {', '.join(map(str, saved.versions)) or 'none'}.")


@clean_stop()
def restore(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A folder that `shortlist backup` wrote.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the data that the store holds.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Replace the store and its models by a backup. Deleted users and revoked keys stay so."""
    from shortlist import backup as backups
    from shortlist.io.transfers import fetched_folder
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import print_json, say

    with Store.open(load_settings(home)) as store, fetched_folder(folder, store.settings.s3) as path:
        restored = backups.restore(store, path, force)
    if as_json:
        print_json(asdict(restored))
        return
    say(f"Restored {folder}. Users: {restored.users:,}. Active model version: {restored.active_version or 'none'}.")
    if restored.users_kept_deleted:
        say(f"Users who were deleted after the backup, and stay deleted: {restored.users_kept_deleted:,}.")
