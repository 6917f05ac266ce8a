"""The list of commands, and the one place where a user's mistake becomes a sentence and an exit code."""

import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from shortlist.errors import ShortlistError
from shortlist_cli.commands import experiment, keys, models, users
from shortlist_cli.commands.backup import backup, restore
from shortlist_cli.commands.demo import demo
from shortlist_cli.commands.dump import dump
from shortlist_cli.commands.evaluate import evaluate
from shortlist_cli.commands.export import export
from shortlist_cli.commands.import_ import import_
from shortlist_cli.commands.loadtest import loadtest
from shortlist_cli.commands.recommend import recommend
from shortlist_cli.commands.run import run
from shortlist_cli.commands.serve import serve
from shortlist_cli.commands.status import status
from shortlist_cli.commands.train import train
from shortlist_cli.commands.tune import tune
from shortlist_cli.options import Home, as_flag


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Run a command, and have the library's errors name options as flags."""
        try:
            return super().invoke(ctx)
        except ShortlistError as error:
            error.spelling = as_flag
            raise


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print(f"shortlist {version('shortlist')}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
]


@app.callback()
def shortlist(home: Home = None, version: Version = False) -> None:
    """Personal top-N lists from an event log."""
    if home is not None:
        os.environ["SHORTLIST_HOME"] = str(home)


app.command()(demo)
app.command()(run)
app.command("import")(import_)
app.command()(train)
app.command()(serve)
app.command()(recommend)
app.command()(export)
app.command()(evaluate)
app.command()(tune)
app.command()(dump)
app.command()(status)
app.command()(loadtest)
app.command()(backup)
app.command()(restore)
app.add_typer(models.app, name="models")
app.add_typer(experiment.app, name="experiment")
app.add_typer(users.app, name="users")
app.add_typer(keys.app, name="keys")


def main() -> None:
    try:
        app(prog_name="shortlist")
    except (ShortlistError, OSError) as error:
        from shortlist_cli.display.terminal import note

        note(f"Error: {error}")
        sys.exit(1)
