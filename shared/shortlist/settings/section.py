"""What every table of `shortlist.toml` has in common."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """Frozen settings that refuse an unknown name, and suggest the right one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name in given:
            if name not in cls.model_fields:
                raise ValueError(f"there is no setting {name!r}: {cls._suggestion(name)}")
        return given

    @classmethod
    def paths(cls) -> list[str]:
        """Return the dotted name of every setting in and below this section."""
        paths = []
        for name, field in cls.model_fields.items():
            paths.append(name)
            if isinstance(field.default, Section):
                paths += [f"{name}.{path}" for path in field.default.paths()]
        return paths

    @classmethod
    def _suggestion(cls, name: str) -> str:
        shallowest = {path.rpartition(".")[2]: path for path in sorted(cls.paths(), key=lambda path: -path.count("."))}
        close = get_close_matches(name, list(cls.model_fields), n=1) or get_close_matches(name, list(shallowest), n=1)
        return f"did you mean {shallowest[close[0]]!r}?" if close else f"choose from {', '.join(cls.model_fields)}."
