"""Reads a bundle of format 1 as one of today's. Its files stay as they are.

It has one ranker and nine fixed sources, and measures time in horizons. Its log time and item statistics are counted
again from the store when it is loaded.
"""

import re
from typing import Any

_SOURCES = {
    "lightfm": "similar_users",
    "neighbours": "because_of",
    "linear": "because_of",
    "sequels": "because_of",
    "own_history": "had_before",
    "trending": "trending",
    "popular": "popular",
    "content": "matches_taste",
    "newest": "new",
}
"""Its sources in the order of their scores, each with its kind of reason."""

_FILES = {
    "recipe.json": "spec.json",
    "clock.json": "log_time.json",
    "token_heat.": "token_popularity.",
    "links.together.": "taken_together.",
    "links.": "sources.",
    "forest.": "rankers.horizon.",
    "ranker.txt": "rankers.horizon.txt",
}
"""The start of a file's name then, and now. The first that matches holds."""


def manifest(fields: dict[str, Any]) -> dict[str, Any]:
    quotas = fields["settings"]["retrieval"]["quotas"]
    ranker = {
        "features": [(_feature_name(name), reason) for name, reason in fields["features"]],
        "importance": {_feature_name(name): share for name, share in fields["importance"].items()},
        "baseline": None if fields["ordering"] == "ranker" else fields["ordering"],
        "quality": fields["quality"],
    }
    sources = [{"name": name, "reason": reason, "quota": quotas[name]} for name, reason in _SOURCES.items()]
    return fields | {"sources": sources, "rankers": {"horizon": ranker}}


def spec(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"time_unit": fields["task"]["horizon"]}


def log_time(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"unit": fields["horizon"]}


def file_name(stored: str) -> str:
    """Return what today's format calls a file."""
    return next((new + stored.removeprefix(old) for old, new in _FILES.items() if stored.startswith(old)), stored)


def _feature_name(stored: str) -> str:
    """Return today's name of a feature. What stands in brackets is an attribute's name, and stays."""
    return re.sub(r"^(\w+_)fade_", r"\1decay_", re.sub(r"^item_heat\[", "item_popularity[", stored))
