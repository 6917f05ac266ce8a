"""RecTools' figures on the same splits. The scripts that run it are not part of the repository."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.rows import Row
from benchmarks.splits import SHARED_DATA
from benchmarks.workbench import KEPT, measure, split

_RUNNER = SHARED_DATA.parent / "bench" / "rectools_peer.py"


@cache
def peer_python() -> Path:
    """Return the interpreter of the peers' own environment. RecTools needs an older numpy than we do."""
    folder, requirements = KEPT / "peer-env", _RUNNER.with_name("peer-requirements.txt")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "-r", requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def reason_to_skip() -> str | None:
    """Return why the peers cannot be run, or None if they can."""
    return None if _RUNNER.is_file() else f"{_RUNNER.name}, which runs the peers, is not in {_RUNNER.parent}"


def beside_peer(what: str, measured: float, unit: str, name: str, figure: str, model: str = "two-stage") -> Row:
    """Return a row whose reference is a figure of RecTools on the split `name`, or that says why it has none."""
    if reason := reason_to_skip():
        return Row(what, measured, None, unit, f"skipped: {reason}")
    against = "plain LightFM" if model == "lightfm" else "RecTools"
    return Row(what, measured, _peer_figures(name, model)[figure], unit, against)


@cache
def _peer_figures(name: str, model: str) -> dict[str, Any]:
    usage = measure([peer_python(), _RUNNER, split(name), model])
    return json.loads(usage.output.splitlines()[-1]) | {"peak_mib": usage.peak_mib}
