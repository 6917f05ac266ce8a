"""The two ways to install, each into a clean environment that is used from another folder."""

import os
import re
import subprocess
import sys
import threading

import pytest
from uv import find_uv_bin

from shortlist.client import Client
from shortlist.datasets.simulation import simulate_cinema
from tests.conftest import skip_unless_strict
from tests.packaging.local_compose import PATIENCE, ROOT

pytestmark = pytest.mark.slow


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, timeout=PATIENCE)


def built_wheel(folder):
    """By way of the source archive, so that a file that either one lacks is noticed."""
    uv("build", "--python", sys.executable, "--out-dir", folder / "dist", ROOT)
    [wheel] = (folder / "dist").glob("*.whl")
    return wheel


def git_url(_):
    """It installs the last commit, and not the working tree."""
    if not (ROOT / ".git").exists():
        skip_unless_strict("This is not a git checkout.")
    return f"shortlist @ git+{ROOT.as_uri()}"


def address_of(server):
    for line in server.stdout:
        print(line, end="")
        if listening := re.search(r"Listening on (\S+)", line):
            return listening[1]
    pytest.fail("`shortlist run` ended before it listened.")


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_a_clean_install_imports_trains_and_serves(source, tmp_path):
    installed, folder = tmp_path / "environment", tmp_path / "elsewhere"
    uv("venv", "--python", sys.executable, installed)
    uv("pip", "install", "--python", installed, "--constraint", ROOT / "constraints.txt", source(tmp_path))
    simulation = simulate_cinema(events=8_000, users=400, items=200)
    simulation.write(folder)

    command = [installed / "bin" / "shortlist", "run", "events.parquet", "--items", "items.parquet", "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NUMBA"))}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        watchdog = threading.Timer(PATIENCE, server.kill)
        watchdog.start()
        try:
            with Client(address_of(server), timeout=60) as client:
                answer = client.recommend(simulation.events["user_id"][0].as_py())
        finally:
            server.terminate()
            server.wait()
            watchdog.cancel()
    assert (len(answer.items), answer.personalized, answer.degraded) == (20, True, False)
    assert server.returncode == 0
