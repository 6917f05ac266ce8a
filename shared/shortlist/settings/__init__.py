"""Settings: the defaults, then `shortlist.toml` in the home folder, then `SHORTLIST_*` variables."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from shortlist.errors import InvalidInputError
from shortlist.settings.importing import ImportSettings
from shortlist.settings.method import LightFMSettings, RankerSettings, RetrievalSettings, TrainingSettings
from shortlist.settings.s3 import BUCKET_URL, S3Settings
from shortlist.settings.section import Section
from shortlist.settings.serving import ServingSettings
from shortlist.settings.signals import SignalSettings

DEFAULT_HOME = Path(".shortlist")
SETTINGS_FILE = "shortlist.toml"
METHOD = {"signals", "training", "lightfm", "retrieval", "sources", "ranker"}
"""The sections that decide what a training makes."""


class Settings(BaseSettings, Section):
    """Every setting. A nested one has a variable such as `SHORTLIST_SERVING__PORT`."""

    model_config = SettingsConfigDict(env_prefix="SHORTLIST_", env_nested_delimiter="__", env_ignore_empty=True)

    home: Path = Field(DEFAULT_HOME, exclude=True)
    database_url: SecretStr | None = None
    """A PostgreSQL URL. Without one, the store is a SQLite file in the home folder."""
    bundles_url: str | None = None
    """Such as `s3://bucket/models`. With it, the home folder holds only copies of the model bundles."""
    s3: S3Settings = S3Settings()
    importing: ImportSettings = ImportSettings()
    serving: ServingSettings = ServingSettings()
    signals: SignalSettings = SignalSettings()
    training: TrainingSettings = TrainingSettings()
    lightfm: LightFMSettings = LightFMSettings()
    retrieval: RetrievalSettings = RetrievalSettings()
    sources: dict[str, dict[str, Any]] = Field({})
    """The tables `[sources.NAME]`. Each source has the class of its own, which checks it when training starts."""
    ranker: RankerSettings = RankerSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @field_validator("bundles_url")
    @classmethod
    def _check_bundles_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(BUCKET_URL, url):
            raise ValueError("write it as s3://BUCKET/PATH, with the endpoint and the keys in [s3].")
        return url

    @property
    def bundles(self) -> Path:
        return self.home / "models"

    def changed(self, section: str, **values: object) -> "Settings":
        """Return the settings with these values put into a section. A value of None changes nothing."""
        old: Section = getattr(self, section)
        given = {name: value for name, value in values.items() if value is not None}
        try:
            return self.model_copy(update={section: old.model_validate(dict(old) | given)})
        except ValidationError as error:
            raise InvalidInputError(f"Wrong value for {describe_problem(error)}") from None

    def for_workers(self) -> "Settings":
        """Return only the method's settings, and so no secret.

        A task on a cluster takes one thread, unless `threads` says otherwise.
        """
        method = Settings.model_construct(**{name: getattr(self, name) for name in METHOD})
        return method.changed("training", threads=self.training.threads or 1)

    def make_home(self) -> None:
        """Create the home folder, private and ignored by git, unless it is there."""
        if not self.home.is_dir():
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.home / ".gitignore").write_text("*\n")


def load_settings(home: Path | None = None, default_home: Path = DEFAULT_HOME) -> Settings:
    """Return the settings of a home folder; by default `SHORTLIST_HOME`, or else `default_home`."""
    home = (home or Path(os.environ.get("SHORTLIST_HOME") or default_home)).absolute()
    path = home / SETTINGS_FILE
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        return Settings(**written).model_copy(update={"home": home})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    except SettingsError as error:
        raise InvalidInputError(f"A SHORTLIST_* variable must be JSON: {error}.") from None
    except ValidationError as error:
        raise InvalidInputError(
            f"Wrong setting in {path} or a SHORTLIST_* variable, at {describe_problem(error)}"
        ) from None


def describe_problem(error: ValidationError) -> str:
    """Describe a wrong setting without its value, which may be a secret."""
    problem = error.errors(include_input=False)[0]
    where = ".".join(map(str, problem["loc"])) or "the top level"
    return f"{where}: {problem['msg'].removeprefix('Value error, ')}"
