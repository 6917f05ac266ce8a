"""Variants: other settings, which an evaluation trains and scores beside the present ones."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shortlist.errors import InvalidInputError, option
from shortlist.model.spec import Task
from shortlist.retrieval.layout import source_specs
from shortlist.settings import METHOD, Settings, describe_problem
from shortlist_trainer.evaluation.splitting import for_task

Overrides = Path | str | Mapping[str, Any]
"""A TOML file in the form of `shortlist.toml`, or its tables."""


def load_variant(name: str, overrides: Overrides, present: Settings) -> Settings:
    """Return the present settings with the overrides laid over them. They also beat `SHORTLIST_*` variables."""
    tables = overrides if isinstance(overrides, Mapping) else _read_toml(overrides)
    try:
        Settings(**tables)  # Only to refuse an unknown name as `shortlist.toml` does, with the likely right one.
        merged = _merged(present.model_dump(include=METHOD), tables)
        variant = present.model_copy(update={section: _validated(section, merged[section]) for section in METHOD})
    except ValidationError as error:
        raise InvalidInputError(f"Wrong setting in {name}, at {describe_problem(error)}") from None
    source_specs(variant)  # Refuses a wrong table of a source now, and not after the first training.
    return variant


def variant_notes(name: str, variant: Settings, present: Settings, task: Task) -> Iterator[str]:
    """Yield a sentence if the variant tries to change the task, and one if it changes nothing else."""
    fixed_variant, fixed_present = for_task(variant, task), for_task(present, task)
    asked, given, used = (dict(settings.training) for settings in (variant, present, fixed_variant))
    if ignored := [field for field in Task.model_fields if asked[field] not in (given[field], used[field])]:
        yield f"{name} sets {' and '.join(ignored)}, which is ignored: all settings are scored on the same task."
    if fixed_variant == fixed_present:
        yield f"{name} changes no setting that training reads, so any difference is the noise between two trainings."


def _read_toml(source: Path | str) -> dict[str, Any]:
    if not isinstance(source, Path | str):
        raise InvalidInputError(
            f"{option('compare')} cannot take a {type(source).__name__}", "give a TOML file, or a dict of its tables."
        )
    path = Path(source).expanduser()
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, IsADirectoryError):
        raise InvalidInputError(f"There is no file {path}", f"give {option('compare')} a TOML file.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Return the two sets of tables merged at every depth. Where both have a value, that of `above` wins."""
    merged = dict(below)
    for key, value in above.items():
        are_tables = isinstance(value, Mapping) and isinstance(below.get(key), Mapping)
        merged[key] = _merged(below[key], value) if are_tables else value
    return merged


def _validated(section: str, table: dict[str, Any]) -> object:
    """Return one section as its class. Building a whole `Settings` would lay the environment over it again."""
    default = Settings.model_fields[section].default
    return table if isinstance(default, dict) else default.model_validate(table)
