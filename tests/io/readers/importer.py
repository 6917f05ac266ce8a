"""Runs `shortlist import` and `dump` in this process, and reads back what was stored."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pytest
from typer.testing import CliRunner

from shortlist.data.records import ItemChange, Kind
from shortlist.data.times import from_datetime
from shortlist.errors import ShortlistError
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist.store.bulk import dump_events, dump_items, dump_users
from shortlist_cli.main import app

SAMPLES = Path(__file__).parent / "samples"
HEADER = "user_id,item_id,timestamp"
NOON = "2026-03-14T12:00:00Z"


def at(text: str) -> int:
    return from_datetime(datetime.fromisoformat(text))


@dataclass
class Importer:
    folder: Path
    home_name: str = "home"

    @property
    def home(self) -> Path:
        return self.folder / self.home_name

    def other(self, home_name: str = "other") -> "Importer":
        return Importer(self.folder, home_name)

    def file(self, content: str | bytes, name: str = "table.csv") -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def command(self, *arguments: object) -> str:
        result = CliRunner().invoke(app, [*map(str, arguments), "--home", str(self.home)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def run(self, *arguments: object) -> str:
        return self.command("import", *arguments)

    def report(self, *arguments: object) -> Any:
        return json.loads(self.run(*arguments, "--json"))

    def refusal(self, *arguments: object) -> str:
        """The message of an import that must fail and change nothing."""
        with self.store() as store:
            before = store.head()
            with pytest.raises(ShortlistError) as caught:
                self.run(*arguments)
            assert store.head() == before
        return str(caught.value)

    def store(self) -> Store:
        return Store.open(load_settings(self.home))

    def events(self) -> list[dict[str, Any]]:
        with self.store() as store:
            events = [event for batch in dump_events(store) for event in batch.to_pylist()]
        return sorted(events, key=lambda event: (event["timestamp"], str(event)))

    def column(self, name: str) -> list[Any]:
        return [event[name] for event in self.events()]

    def items(self) -> dict[str, ItemChange]:
        with self.store() as store:
            return {item.item_id: item for item in dump_items(store)}

    def users(self) -> dict[str, Any]:
        with self.store() as store:
            return {user.user_id: user.attributes for user in dump_users(store)}

    def kinds(self) -> dict[str, Kind]:
        with self.store() as store:
            return dict(store.schema().item_kinds)

    def contents(self) -> tuple[object, ...]:
        return self.events(), self.items(), self.users(), self.kinds()
