"""Results go to stdout, and progress to stderr. Users' text is never read as markup."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from rich import box
from rich.console import Console
from rich.table import Table

from shortlist.system.progress import counting_bar, progress_bar
from shortlist.system.progress import printable as printable

results = Console(markup=False, highlight=False, emoji=False)
progress = Console(stderr=True, markup=False, highlight=False, emoji=False)

_PIPED_WIDTH = 200


def say(sentence: str) -> None:
    """Print one line of a result."""
    results.print(printable(sentence), soft_wrap=True)


def note(sentence: str) -> None:
    """Print one line of progress, or a warning."""
    progress.print(printable(sentence), soft_wrap=True)


@contextmanager
def steps() -> Iterator[Callable[[str], None]]:
    """Show the step under way: in one live line on a terminal, and elsewhere in a line each."""
    started = time.monotonic()
    if not progress.is_terminal:
        yield lambda step: note(f"[{time.monotonic() - started:5.1f} s] {step}")
        return
    with progress_bar(progress) as show:
        yield show


def counting(step: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    """Return a block that shows a progress bar on a terminal, and yields the function that advances it."""
    return counting_bar(progress, step, total)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=str), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print rows as a table. A column whose name starts with `>` is aligned right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        table.add_column(printable(name.removeprefix(">")), justify="right" if name[:1] == ">" else "left")
    for row in rows:
        table.add_row(*map(printable, row))
    if title is not None:
        results.print()
    if title:
        say(title)
    console = results if results.is_terminal else Console(markup=False, emoji=False, width=_PIPED_WIDTH)
    console.print(table)
