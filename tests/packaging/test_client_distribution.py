"""`shortlist-client`: the client alone, with only grpcio and protobuf."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile

import pytest
from uv import find_uv_bin

from tests.packaging.local_compose import PATIENCE, ROOT
from tests.support.commands import run
from tests.support.servers import Deployment

CLIENT = ROOT / "clients" / "python"
APP = """
import json, sys
from importlib.metadata import distributions

from shortlist.client import Boost, Client, Event, Filter, Item, User, Variety
from shortlist.errors import InvalidInputError, NotReadyError, UnavailableError
from shortlist.statuses import OverloadedError

assert issubclass(OverloadedError, UnavailableError)
seen = {"installed": sorted(one.name for one in distributions())}
with Client(sys.argv[1], timeout=60) as client:
    seen["recorded"] = client.record_events([Event(user_id="ann", item_id="kite")]).recorded
    try:
        client.recommend("ann")
    except NotReadyError:
        seen["untrained"] = True
    try:
        client.record_events([Event(user_id="ann")])
    except InvalidInputError as error:
        seen["refusal"] = str(error)
print(json.dumps(seen))
"""


def project_in(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, timeout=PATIENCE)


def files_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_it_has_the_version_and_the_bounds_of_the_full_distribution():
    client, full = project_in(CLIENT), project_in(ROOT)
    assert client["version"] == full["version"]
    assert set(client["dependencies"]) <= set(full["dependencies"])


def test_the_command_prints_that_version():
    assert run("--version").strip() == f"shortlist {project_in(ROOT)['version']}"


@pytest.mark.slow
def test_a_clean_install_calls_a_server(settings, tmp_path):
    # By default uv builds the wheel from the source archive. With --wheel it builds in place, as a git URL does.
    uv("build", "--python", sys.executable, "--out-dir", tmp_path / "archived", CLIENT)
    uv("build", "--python", sys.executable, "--out-dir", tmp_path / "direct", "--wheel", CLIENT)
    [wheel], [direct] = ((tmp_path / way).glob("*.whl") for way in ("archived", "direct"))
    assert files_in(wheel).keys() == files_in(direct).keys()
    assert files_in(wheel)["shortlist/client.py"] == (ROOT / "shared/shortlist/client.py").read_bytes()

    installed = tmp_path / "environment"
    uv("venv", "--python", sys.executable, installed)
    uv("pip", "install", "--python", installed, "--constraint", ROOT / "constraints.txt", wheel)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with Deployment(settings) as deployment:
        command = [installed / "bin" / "python", "-c", APP, deployment.address]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=PATIENCE)

    assert json.loads(printed) == {
        "installed": ["grpcio", "protobuf", "shortlist-client", "typing_extensions"],  # The last is grpcio's.
        "recorded": 1,
        "untrained": True,
        "refusal": "events[0].item_id is empty: give an id.",
    }
