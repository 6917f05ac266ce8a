"""Results go to stdout, and progress to stderr. Users' text is never read as markup."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table

results = Console(markup=False, highlight=False, emoji=False)
progress = Console(stderr=True, markup=False, highlight=False, emoji=False)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PIPED_WIDTH = 200


def printable(value: object) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL_CHARACTERS.sub(" ", str(value))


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
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=progress, transient=True) as line:
        task = line.add_task("Starting", total=None)
        yield lambda step: line.update(task, description=step)


@contextmanager
def counting(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """A progress bar, on a terminal only. Yields the function that advances it."""
    from rich.progress import Progress

    with Progress(console=progress, transient=True, disable=not progress.is_terminal) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.advance(task, done)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=str), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """A column whose name starts with `>` is aligned right."""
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
