"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from shortlist import limits

Home = Annotated[
    Path | None,
    typer.Option("--home", metavar="DIR", help="The state folder. Default: $SHORTLIST_HOME, or ./.shortlist."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Count = Annotated[int, typer.Option("-k", "--count", min=1, max=limits.COUNT, help="Items in a list.")]
Port = Annotated[int | None, typer.Option(min=0, max=65_535, help="Default: 50051. 0 picks a free port.")]
Host = Annotated[str | None, typer.Option(help="Where to listen. Default: 127.0.0.1.")]
HttpPort = Annotated[
    int | None, typer.Option(min=0, max=65_535, help="Also serve JSON over HTTP, and the console, on this port.")
]

Goal = Annotated[
    str | None, typer.Option(metavar="TYPES|all", help="The event types to predict. Default: chosen from the log.")
]
Horizon = Annotated[str | None, typer.Option(metavar="14d", help="How far ahead. Default: chosen from the log.")]
RepeatsFlag = Annotated[
    bool | None,
    typer.Option(
        "--repeats/--no-repeats", help="Let lists hold items that the user had. Default: chosen from the log."
    ),
]
Seed = Annotated[int | None, typer.Option(help="With --threads 1, the same seed and data give the same model.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the work out on this Dask cluster. Default: work here.")
]
Threads = Annotated[int | None, typer.Option(min=1, help="Default: one for each core.")]


def as_flag(name: str, value: str) -> str:
    """Spell an option that the library names as the command line does."""
    flag = "--with" if name == "attributes" else "--" + name.replace("_", "-")
    return f"{flag} {value}" if value else flag
