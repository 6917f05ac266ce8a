"""What importing and using the package does to a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples" / "quickstart.py"

_RUN_AND_COMPARE = """
import csv, gc, logging, os, runpy, signal, sys, threading, warnings

def state():
    return {
        # scikit-learn sets two of Intel's OpenMP variables for whoever imports it.
        "environment": {name: value for name, value in os.environ.items() if not name.startswith("KMP_")},
        "logging": (logging.root.level, logging.root.handlers[:]),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "csv": csv.field_size_limit(),
        "threads": threading.enumerate(),
        "streams": (sys.stdout, sys.stderr),
    }

before = state()
import shortlist
assert not {"numpy", "grpc", "shortlist_trainer"} & sys.modules.keys()
assert {"fit", "open"} <= set(dir(shortlist))

shortlist.fit
from threadpoolctl import threadpool_info
pools, filters = threadpool_info(), warnings.filters[:]
example = runpy.run_path(sys.argv[1])
assert state() == before, (state(), before)
assert (threadpool_info(), warnings.filters) == (pools, filters)
print("home:", example["model"].home)
"""


def python(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"} | variables
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=280)


def test_the_example_runs_and_leaves_the_process_as_it_was():
    result = python("-c", _RUN_AND_COMPARE, EXAMPLE, OMP_DISPLAY_ENV="VERBOSE")
    assert result.returncode == 0, result.stderr
    assert "simulated" in result.stdout.splitlines()[0]
    assert "trending" in result.stdout
    assert not Path(result.stdout.rpartition("home: ")[2].strip()).exists()
    spins = {line.strip() for line in result.stderr.splitlines() if "GOMP_SPINCOUNT" in line}
    assert spins == {"GOMP_SPINCOUNT = '0'"}, "every OpenMP runtime must wait without spinning"


def test_without_the_trainer_fit_says_what_to_install(tmp_path):
    (tmp_path / "shortlist").mkdir()
    shutil.copy(shortlist.__file__, tmp_path / "shortlist")
    script = "import inspect, shortlist; inspect.getmembers(shortlist); print('listed'); from shortlist import fit"
    result = python("-S", "-P", "-c", script, PYTHONPATH=str(tmp_path))
    assert result.stdout == "listed\n"
    assert "ImportError: shortlist.fit needs the whole of Shortlist" in result.stderr
    assert "pip install" in result.stderr
