"""`shortlist serve`."""

from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from shortlist.errors import InvalidInputError
from shortlist_cli.options import Home, Host, HttpPort

if TYPE_CHECKING:
    from shortlist.settings import Settings


class ServiceChoice(StrEnum):
    GATEWAY = "gateway"
    CANDIDATES = "candidates"
    FEATURES = "features"
    RANKING = "ranking"


def serve(
    service: Annotated[ServiceChoice | None, typer.Argument(help="Run only this service, as a container does.")] = None,
    host: Host = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="Default: 50051 for the gateway. 0 picks a free port.")
    ] = None,
    http_port: HttpPort = None,
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="Processes for each service. Default: 1.")] = None,
    split: Annotated[bool, typer.Option("--split", help="Run the four services as child processes.")] = False,
    insecure: Annotated[bool, typer.Option("--insecure", help="Listen off loopback without an API key.")] = False,
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="Serve Prometheus metrics on this port.")
    ] = None,
    home: Home = None,
) -> None:
    """Answer requests, until Ctrl-C or SIGTERM."""
    from shortlist.settings import load_settings
    from shortlist_cli.display.terminal import say
    from shortlist_services.launcher import launch

    if service and split:
        raise InvalidInputError("--split runs all four services", f"leave out either it or `{service}`.")
    if http_port is not None and service not in (None, ServiceChoice.GATEWAY):
        raise InvalidInputError("Only the gateway serves HTTP", f"leave out --http-port for `{service}`.")
    ports = {"http_port": http_port, "metrics_port": metrics_port}
    settings = load_settings(home).changed("serving", host=host, workers=workers, insecure=insecure or None, **ports)
    launch.serve(launch.plan_for(service.value if service else "all", settings, port), say, split)


def serve_all(settings: "Settings", port: int | None = None, on_http: Callable[[str], None] | None = None) -> None:
    """Serve the whole API until Ctrl-C or SIGTERM. `on_http` is given the console's URL, once that answers."""
    from shortlist_cli.display.terminal import say
    from shortlist_services.launcher import launch

    def announce(line: str) -> None:
        say(line)
        if on_http and line.startswith(launch.HTTP_AT):
            on_http(line.removeprefix(launch.HTTP_AT))

    launch.serve(launch.plan_for("all", settings, port), announce)


def check_can_listen(settings: "Settings", host: str | None = None, port: int | None = None) -> None:
    """Raise now what `serve_all` would raise later: a port is taken, or the address needs an API key."""
    from shortlist_services.launcher.launch import plan_for

    plan = plan_for("all", settings.changed("serving", host=host), port)
    if plan.listener.exposed and not settings.serving.insecure:
        from shortlist.store import Store
        from shortlist_services.runtime.access import KeyGuard

        with Store.open(settings) as store:
            KeyGuard(store, exposed=True)
