"""Progress bars for a terminal and for Jupyter."""

import html
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from typing import Protocol

from rich.console import Console

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MIN_REDRAW_SECONDS = 0.2
"""Each redraw in a notebook is a message to the browser, and Jupyter drops a cell's output when they come too fast."""


class ShowProgress(Protocol):
    def __call__(self, step: str, done: float | None = None, /) -> None:
        """Show the step under way, and the share of it that is done, if that is known."""


def printable(value: object) -> str:
    """Return the value as text that cannot steer a terminal."""
    return _CONTROL_CHARACTERS.sub(" ", str(value))


def progress_bar(console: Console, enabled: bool = True) -> AbstractContextManager[ShowProgress]:
    """Return a block that shows a bar, and removes it at its end. A pipe or a file gets nothing."""
    if enabled and console.is_jupyter:
        return _notebook_bar()
    if enabled and console.is_terminal:
        return _terminal_bar(console)
    return nullcontext(lambda step, done=None: None)


@contextmanager
def counting_bar(console: Console, step: str, total: int, enabled: bool = True) -> Iterator[Callable[[int], None]]:
    """Show a bar that counts up to `total`, and yield the function that advances it."""
    done = 0
    with progress_bar(console, enabled) as show:

        def advance(count: int) -> None:
            nonlocal done
            done += count
            show(step, done / max(total, 1))

        advance(0)
        yield advance


@contextmanager
def _terminal_bar(console: Console) -> Iterator[ShowProgress]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TimeElapsedColumn(), BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    # Rich would otherwise send what the program prints meanwhile to the bar's stream.
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        bar.add_task("Starting", total=None)
        (task,) = bar.tasks

        def show(step: str, done: float | None = None) -> None:
            # `update` can neither make a total unknown again, nor restart the clock of a step that was complete.
            task.total, task.finished_time = None if done is None else 1, None
            bar.update(task.id, description=printable(step), completed=done or 0)

        yield show


@contextmanager
def _notebook_bar() -> Iterator[ShowProgress]:
    """Draw the bar in plain HTML, since Rich's own needs ipywidgets."""
    display = import_module("IPython.display").display
    output = display({"text/plain": ""}, raw=True, display_id=True)
    drawn_step, drawn_at = "", 0.0

    def show(step: str, done: float | None = None) -> None:
        nonlocal drawn_step, drawn_at
        if step != drawn_step or time.monotonic() - drawn_at >= _MIN_REDRAW_SECONDS:
            drawn_step, drawn_at = step, time.monotonic()
            value = "" if done is None else f' value="{done:.3f}"'
            bar = f"<progress{value}></progress> {html.escape(step)}"
            output.update({"text/html": bar, "text/plain": printable(step)}, raw=True)

    try:
        yield show
    finally:
        output.update({"text/plain": ""}, raw=True)
