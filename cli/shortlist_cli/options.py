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
