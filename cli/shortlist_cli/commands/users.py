"""`shortlist users`: requests about one person's data."""

from typing import Annotated

import typer

from shortlist_cli.options import AsJson, Home

app = typer.Typer(no_args_is_help=True, help="Delete a user's data.")


@app.command()
def delete(
    user: Annotated[str, typer.Argument(help="The user's id, or one that was merged into it.")],
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Remove a user's events, attributes and profile, and keep the older events from coming back."""
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist_cli.display.terminal import print_json, say

    with Store.open(load_settings(home), create=False) as store:
        removed = store.delete_user(user)
    if as_json:
        print_json({"user_id": user, "events_removed": removed})
    else:
        say(f"Deleted user {user!r}. Events removed: {removed:,}.")
