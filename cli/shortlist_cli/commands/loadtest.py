"""`shortlist loadtest`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from shortlist import limits
from shortlist_cli.options import AsJson, Count, Home

MAX_CONNECTIONS = 1_000
MAX_PROCESSES = 64

Address = Annotated[
    str | None, typer.Argument(help="The gateway, as HOST:PORT. Default: the one that `shortlist serve` starts here.")
]
Duration = Annotated[str, typer.Option(metavar="TIME", help="How long to measure; at most an hour.")]
Warmup = Annotated[str, typer.Option(metavar="TIME", help="Unmeasured load that comes first; 0 for none.")]
Calls = Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop early, after this many measured calls.")]
Rate = Annotated[
    float | None,
    typer.Option(metavar="N", help="Open loop: calls a second, with latency measured from each one's scheduled time."),
]
Poisson = Annotated[bool, typer.Option("--poisson", help="With --rate: space the calls at random, and not evenly.")]
Concurrency = Annotated[
    int | None,
    typer.Option(
        min=1, max=MAX_CONNECTIONS, metavar="N", help="Connections, each with one call. Default: 8; 64 with --rate."
    ),
]
Processes = Annotated[int, typer.Option(min=1, max=MAX_PROCESSES, metavar="N", help="Processes that share the load.")]
Mix = Annotated[
    str,
    typer.Option(
        metavar="WEIGHTS",
        help="Of recommend, related, rerank and record, as in recommend=9,record=1. Only record stores anything.",
    ),
]
Batch = Annotated[int, typer.Option(min=1, max=limits.BATCH_ROWS, metavar="N", help="Events in each record call.")]
EventType = Annotated[str, typer.Option(metavar="TYPE", help="The type of the recorded events.")]
Users = Annotated[Path | None, typer.Option(metavar="FILE", help="A table with a user_id column. Default: the store.")]
Items = Annotated[Path | None, typer.Option(metavar="FILE", help="A table with an item_id column. Default: the store.")]
Timeout = Annotated[str, typer.Option(metavar="TIME", help="The deadline of each call.")]
ApiKey = Annotated[
    str | None,
    typer.Option(
        envvar="SHORTLIST_API_KEY", metavar="KEY", help="Prefer $SHORTLIST_API_KEY, which the process list hides."
    ),
]
Tls = Annotated[bool, typer.Option("--tls", help="Use TLS, and trust the public authorities.")]
Authority = Annotated[Path | None, typer.Option("--ca", metavar="FILE", help="Use TLS, and trust this PEM file.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Settles the choice of ids and methods.")]


def loadtest(
    address: Address = None,
    duration: Duration = "10s",
    warmup: Warmup = "1s",
    calls: Calls = None,
    rate: Rate = None,
    poisson: Poisson = False,
    concurrency: Concurrency = None,
    processes: Processes = 1,
    mix: Mix = "recommend",
    count: Count = 20,
    batch: Batch = 1,
    event_type: EventType = "loadtest",
    users: Users = None,
    items: Items = None,
    timeout: Timeout = "5s",
    api_key: ApiKey = None,
    tls: Tls = False,
    authority: Authority = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Load a gateway, and report its throughput and latency.

    The exit code is 1 if any call failed.
    """
    from shortlist.settings import load_settings
    from shortlist_cli.display import loadtest as display
    from shortlist_cli.display.terminal import print_json
    from shortlist_cli.load import Plan, check_gateway, parse_mix, run_load
    from shortlist_cli.load.ids import choose_ids

    settings, weights = load_settings(home), parse_mix(mix)
    user_ids, item_ids = choose_ids(settings, weights, users, items, seed)
    plan = Plan(
        address=address or f"127.0.0.1:{settings.serving.port}",
        user_ids=user_ids,
        item_ids=item_ids,
        mix=weights,
        seconds=_seconds(duration),
        warmup_seconds=0 if warmup in ("0", "0s") else _seconds(warmup),
        calls=calls,
        rate=rate,
        poisson=poisson,
        concurrency=concurrency,
        processes=processes,
        count=count,
        batch=batch,
        event_type=event_type,
        timeout=_seconds(timeout),
        api_key=api_key,
        tls=authority or tls,
        seed=seed,
    )
    check_gateway(plan)
    display.announce(plan)
    with display.live(plan) as watch:
        report = run_load(plan, watch)
    if as_json:
        print_json(asdict(report))
    else:
        display.print_report(report)
    if report.total.failed:
        raise typer.Exit(1)


def _seconds(duration: str) -> float:
    from shortlist.data.times import SECOND, parse_duration

    return parse_duration(duration) / SECOND
