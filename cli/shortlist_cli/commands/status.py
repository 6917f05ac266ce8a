"""`shortlist status`."""

from dataclasses import asdict
from typing import Annotated

import typer

from shortlist_cli.options import AsJson, Home


def status(
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The gateway. Default: as in the settings, 127.0.0.1:50051.")
    ] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Check the store, the active model and the services. Exits with 1 if anything is wrong."""
    from shortlist.settings import load_settings
    from shortlist_cli.display.terminal import print_json, say
    from shortlist_services.health.checks import check_services, check_store

    settings = load_settings(home)
    checks = [*check_store(settings), *check_services(settings, address)]
    ok = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": ok, "checks": [{"ok": check.ok, **asdict(check)} for check in checks]})
    else:
        for check in checks:
            say(f"{'ok' if check.ok else 'WRONG':<6}{check.part:<11}{check.finding} {check.cure}".rstrip())
    raise typer.Exit(0 if ok else 1)
