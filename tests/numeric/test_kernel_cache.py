"""A cached kernel is used until something that it was compiled from changes, and no longer."""

import importlib
import shutil
import sys
from types import SimpleNamespace

import numba
import pytest

from shortlist.numeric import kernel_cache

HEAD = "from enum import IntEnum\nfrom typing import NamedTuple\nfrom shortlist.numeric.kernels import kernel\n"
FILES = {
    "constants": "STEP = 1\nclass Column(IntEnum):\n    A = 10\nclass Span(NamedTuple):\n    low: int\n    high: int\n",
    "inner": "from parts import constants\n@kernel\ndef step():\n    return constants.STEP\n",
    "middle": "from parts.inner import step\n@kernel\ndef twice():\n    return 2 * step()\n",
    "unrelated": "OTHER = 1\n",
    "outer": """
from parts.constants import Column, Span
from parts.middle import twice
from parts.unrelated import OTHER
@kernel
def total(span: Span):
    return twice() + Column.A.value + span.low
@kernel
def early():
    return late()
@kernel
def late():
    return twice()
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Its `load` imports the files afresh, as a new process would."""
    folder = tmp_path / "parts"
    folder.mkdir()
    for name, text in (FILES | {"__init__": ""}).items():
        (folder / f"{name}.py").write_text(HEAD + text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def forget():
        kernel_cache._file_checksum.cache_clear()
        kernel_cache._warn_once.cache_clear()
        for name in [name for name in sys.modules if name.partition(".")[0] == "parts"]:
            del sys.modules[name]

    def load(edited="unrelated", old="", new=""):
        path = folder / f"{edited}.py"
        path.write_text(path.read_text().replace(old, new))
        forget()
        return importlib.import_module("parts.outer")

    yield SimpleNamespace(folder=folder, load=load)
    forget()


def total(outer):
    return outer.total(outer.Span(low=100, high=200))


def test_an_edit_of_anything_that_a_kernel_uses_takes_effect_and_no_other_recompiles_it(package):
    assert total(package.load()) == 112
    outer = package.load("unrelated", "OTHER = 1", "OTHER = 2")
    assert (total(outer), outer.total.stats.cache_hits.total()) == (112, 1)
    assert total(package.load("inner", "return constants", "return 3 * constants")) == 116
    assert total(package.load("constants", "STEP = 1", "STEP = 2")) == 122
    assert total(package.load("constants", "A = 10", "A = 20")) == 132
    assert total(package.load("constants", "low: int\n    high: int", "high: int\n    low: int")) == 132


def test_a_kernel_may_call_one_that_is_defined_after_it(package):
    assert package.load().early() == 2
    assert package.load("constants", "STEP = 1", "STEP = 2").early() == 4


@pytest.mark.parametrize("fault", ["no writable folder", "a full disk"])
def test_without_a_cache_kernels_still_run_and_one_line_names_the_cure(package, monkeypatch, caplog, fault):
    if fault == "a full disk":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    else:
        # Permissions do not stop root, but a file in the place of the folder does.
        (package.folder / "__pycache__").touch()
        monkeypatch.setenv("XDG_CACHE_HOME", str(package.folder / "__pycache__"))
    assert package.load().late() == 2
    assert not list(package.folder.rglob("*.nbc"))
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1
