"""Progress bars in a terminal, in a pipe and in a notebook."""

import sys
from io import StringIO
from types import SimpleNamespace

import pytest
from rich.console import Console

import shortlist
from shortlist.system.progress import counting_bar
from tests.api.frames import QUICK, small_log


@pytest.mark.parametrize("progress", [True, False])
def test_fit_shows_bars_in_a_terminal_unless_they_are_turned_off(progress, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    shortlist.fit(small_log(), settings=QUICK, progress=progress, verbose=False)
    printed = capsys.readouterr().err
    assert "Writing the bundle" in printed if progress else printed == ""


def test_a_pipe_gets_no_bar():
    with counting_bar(Console(file=(pipe := StringIO()), force_terminal=False), "Lists", 2) as advance:
        advance(1)
    assert pipe.getvalue() == ""


def test_a_notebook_gets_one_bar_that_is_redrawn_and_then_cleared(monkeypatch):
    drawn = []
    output = SimpleNamespace(update=lambda forms, raw: drawn.append(forms.get("text/html")))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: output))
    monkeypatch.setattr("shortlist.system.progress._MIN_REDRAW_SECONDS", 0)
    with counting_bar(Console(force_jupyter=True), "<b>", 4) as advance:
        advance(1)
    assert drawn == [f'<progress value="{done}"></progress> &lt;b&gt;' for done in ("0.000", "0.250")] + [None]
