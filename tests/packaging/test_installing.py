"""Installing from a wheel into a clean environment that is used from another folder, and from a git URL."""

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


def test_an_install_from_a_git_url_has_every_file_of_the_last_commit(tmp_path):
    if not (ROOT / ".git").exists():
        skip_unless_strict("This is not a git checkout.")
    source = f"shortlist @ git+{ROOT.as_uri()}"
    uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path, source)
    listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", "shared", "services", "trainer", "cli"]
    committed = subprocess.run(listing, cwd=ROOT, check=True, capture_output=True, text=True).stdout.split()
    assert len(committed) > 100
    assert [name for name in committed if not (tmp_path / name.partition("/")[2]).is_file()] == []
    assert (tmp_path / "bin" / "shortlist").is_file()


def address_of(server):
    for line in server.stdout:
        print(line, end="")
        if listening := re.search(r"Listening on (\S+)", line):
            return listening[1]
    pytest.fail("`shortlist run` ended before it listened.")


def test_a_clean_install_imports_trains_and_serves(tmp_path):
    installed, folder = tmp_path / "environment", tmp_path / "elsewhere"
    uv("venv", "--python", sys.executable, installed)
    uv("pip", "install", "--python", installed, "--constraint", ROOT / "constraints.txt", built_wheel(tmp_path))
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
