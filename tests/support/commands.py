"""Runs the command line in this process."""

from typer.testing import CliRunner

from shortlist_cli.main import app


def run(*arguments: object) -> str:
    """What a command that must succeed prints as its result. A user's mistake is raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
