"""The settings of a call: those of the home folder and the environment, and over them the caller's own."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shortlist.bundle.manifest import Manifest
from shortlist.errors import InvalidInputError, option
from shortlist.settings import METHOD, Settings, describe_problem, load_settings
from shortlist_trainer.evaluation.splitting import for_task

HomeFolder = str | os.PathLike[str]
SettingsTables = Mapping[str, Any]
"""The tables of `shortlist.toml`, such as `{"ranker": {"trees": 300}}`."""


class _GivenSettings(Settings):
    """Checks values without reading the environment, which would otherwise go before them."""

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
        return (init_settings,)


def settings_of(home: HomeFolder | None, tables: SettingsTables | None, temporary: bool = False) -> Settings:
    """Return the home's settings with the tables laid over them."""
    settings = load_settings(None if home is None else Path(home).expanduser())
    if tables is not None:
        if not isinstance(tables, Mapping) or "home" in tables:
            raise InvalidInputError(
                f"{option('settings')} takes the tables of shortlist.toml",
                f'write it as {{"ranker": {{"trees": 300}}}}, and name the folder with {option("home")}.',
            )
        settings = _replaced(settings, _merged(settings.model_dump(include=set(tables)), tables))
    if not temporary:
        return settings
    if tables and (tables.get("database_url") or tables.get("bundles_url")):
        raise InvalidInputError(
            "A temporary model cannot use database_url or bundles_url", f"name a folder with {option('home')}."
        )
    # The environment may name a database that is in use, and an experiment's events must not land in it.
    return settings.model_copy(update={"database_url": None, "bundles_url": None})


def as_trained(settings: Settings, manifest: Manifest) -> Settings:
    """Return the settings with the method and the task that a version was trained with, and today's threads."""
    method = {name: table for name, table in manifest.settings.items() if name in METHOD}
    threads = {"training": {"threads": settings.training.threads}}
    return for_task(_replaced(settings, _merged(method, threads)), manifest.task)


def _replaced(settings: Settings, tables: SettingsTables) -> Settings:
    try:
        checked = _GivenSettings(**tables)
    except ValidationError as error:
        raise InvalidInputError(f"Wrong value in {option('settings')}, at {describe_problem(error)}") from None
    return settings.model_copy(update={name: getattr(checked, name) for name in tables})


def _merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(old)
    for name, value in new.items():
        are_tables = isinstance(value, Mapping) and isinstance(old.get(name), Mapping)
        merged[name] = _merged(old[name], value) if are_tables else value
    return merged
