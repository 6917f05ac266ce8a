"""An error's hint, and how each front end spells the options in it."""

import pickle
import re
from pathlib import Path

import pytest

import shortlist
import shortlist_trainer
from shortlist.errors import NotReadyError
from shortlist.store import Store
from tests.support.commands import run


def test_python_and_the_command_line_each_spell_an_option_their_way(settings):
    with pytest.raises(NotReadyError) as in_python:
        Store.open(settings, create=False)
    with pytest.raises(NotReadyError) as in_a_command:
        run("dump", "--out", settings.home.with_name("dump"), "--home", settings.home)

    assert in_python.value.message == in_a_command.value.message == f"There is no store in {settings.home}"
    assert in_python.value.hint.startswith("name the right folder with `home`")
    assert in_a_command.value.hint.startswith("name the right folder with --home")
    assert str(pickle.loads(pickle.dumps(in_python.value))) == str(in_python.value)


@pytest.mark.parametrize("package", [shortlist, shortlist_trainer])
def test_the_library_speaks_of_no_flag(package):
    lines = (line for path in Path(package.__file__).parent.rglob("*.py") for line in path.read_text().splitlines())
    assert [line for line in lines if re.search(r"(?<!-)--[a-z]", line) and "`shortlist " not in line] == []
