"""Compiles a function with numba, and keeps the result on disk for as long as it is right.

numba drops a cached function only when that function's own file changes. Yet it compiles in the functions that are
called, and the values of constants, from any file. So a checksum of those becomes part of the name in the cache.
"""

import builtins
import dis
import inspect
import logging
import shutil
import zlib
from collections.abc import Callable, Iterator
from enum import EnumType
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np

logger = logging.getLogger(__name__)

MIN_FREE_BYTES = 32 * 1024 * 1024
"""Several times what all the kernels take. numba fails the call whose compiled code it cannot save."""


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Return the function compiled by `numba.njit`.

    Where no folder can be written, each process compiles for itself.
    """
    settings = {name: sorted(value) if isinstance(value, set) else value for name, value in options.items()}
    function.__qualname__ += f"_{zlib.crc32(repr([settings, *_dependencies(function)]).encode()):08x}"
    try:
        cached = numba.njit(function, cache=True, **options)
        if numba.config.DISABLE_JIT or shutil.disk_usage(cached.stats.cache_path).free >= MIN_FREE_BYTES:
            return cached
    except RuntimeError:  # numba has no error of its own for a cache with nowhere to go.
        pass
    _warn_once()
    return numba.njit(function, **options)


@cache
def _warn_once() -> None:
    logger.warning(
        "Compiled code cannot be kept, so every start compiles it again: "
        "set NUMBA_CACHE_DIR to a folder that is writable and has room."
    )


def _dependencies(function: Callable[..., Any]) -> Iterator[object]:
    """Describe all that numba compiles into the function besides its own source."""
    own_file, scope = inspect.getfile(function), function.__globals__
    steps = list(_instructions(function.__code__))
    attributes = sorted({step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")})
    for name in dict.fromkeys(step.argval for step in steps if step.opname == "LOAD_GLOBAL"):
        if name in scope:
            yield _describe(scope[name], own_file, attributes)
        elif not hasattr(builtins, name):
            # It is defined further down the file, so what it depends on cannot be known yet.
            yield _package_checksum(Path(own_file))
    yield _describe(function.__defaults__, own_file, attributes)
    yield [_tuple_fields(annotation) for annotation in function.__annotations__.values()]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _describe(value: object, own_file: str, attributes: list[str]) -> object:
    """Return something whose `repr` changes when the value does. Of a module, only the named `attributes` count."""
    if isinstance(value, ModuleType):
        used = [name for name in attributes if name in vars(value)]
        return [
            _describe(vars(value)[name], own_file, [other for other in attributes if other != name]) for name in used
        ]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return _tuple_fields(type(value)), [_describe(part, own_file, attributes) for part in value]
    if isinstance(value, EnumType):
        return repr(value.__members__)
    if isinstance(value, type):
        return value.__qualname__, _tuple_fields(value)
    if callable(value) and inspect.isfunction(source := inspect.unwrap(value)):
        path = inspect.getfile(source)
        # A kernel's name ends in the checksum of its own dependencies.
        return source.__qualname__, None if path == own_file else _file_checksum(Path(path))
    return getattr(value, "__name__", value)


def _tuple_fields(kind: object) -> object:
    """Describe named tuples' fields. numba reads them by position, and would not notice that two had changed places."""
    annotations = getattr(kind, "__annotations__", {})
    return [(name, _tuple_fields(annotations.get(name))) for name in getattr(kind, "_fields", ())]


@cache
def _file_checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes()) if path.is_file() else 0


def _package_checksum(path: Path) -> list[int]:
    """Return a checksum of every file in this library, and in the package that holds the path."""
    package = path.parent
    while (package.parent / "__init__.py").exists():
        package = package.parent
    folders = dict.fromkeys([Path(__file__).parent, package])
    return [_file_checksum(file) for folder in folders for file in sorted(folder.rglob("*.py"))]
