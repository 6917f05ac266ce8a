"""The layout of the Rekko challenge: watches, ratings, bookmarks and a catalogue."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import tomlkit

from shortlist.errors import InvalidInputError, option
from shortlist.io.importer.events import EVENT_FIELDS
from shortlist.io.importer.listings import ITEM_FIELDS
from shortlist.io.importer.request import ImportRequest, Inputs
from shortlist.io.readers.cells import text_of
from shortlist.io.readers.sources import open_tables
from shortlist.io.readers.spool import Row, spool
from shortlist.io.readers.table import Block, ReadOptions, Table
from shortlist.io.writers import whole_file
from shortlist.settings import SETTINGS_FILE, Settings
from shortlist.settings.importing import ImportSettings

_LOGS = {
    "transactions.csv": ("watch", ["value=watched_time"]),
    "ratings.csv": ("rating", ["value=rating"]),
    "bookmarks.csv": ("bookmark", []),
}
_OPTIONAL_LOGS = ("ratings.csv", "bookmarks.csv")
_MODES = {"P": "purchase", "R": "rental", "S": "subscription"}
_ATTRIBUTES = {
    "type": "type:category",
    "availability": "availability:tags",
    "duration": "duration:number",
    "feature_1": "released_at:date",
    **{f"feature_{number}": f"feature_{number}:number" for number in range(2, 6)},
    "attributes": "attributes:tags",
}
_TRAINING = {"goal": ["watch"], "repeats": False}


def with_rekko_options(options: ImportSettings) -> ImportSettings:
    keep = (*options.keep, "mode", "device_type", "device_manufacturer")
    return options.model_copy(update={"time_unit": "rekko", "keep": keep})


def open_rekko(request: ImportRequest, options: ImportSettings, scratch: Path) -> Inputs:
    folder = None if request.folder is None else Path(request.folder)
    if folder is None or not folder.is_dir():
        raise InvalidInputError(
            f"{option('preset')} rekko needs the folder that holds transactions.csv", "give its local path."
        )
    inputs = Inputs()
    for name, (event_type, maps) in _LOGS.items():
        if name in _OPTIONAL_LOGS and not (folder / name).exists():
            continue
        rules = replace(request.event_rules(options), fields=EVENT_FIELDS.mapped(maps), event_type=event_type)
        tables = open_tables(folder / name, ReadOptions(options, rules.fields.header_score, scratch))
        inputs.events += [(_with_modes(table), rules) for table in tables]
    catalogue = _catalogue(folder / "catalogue.json", ReadOptions(options, ITEM_FIELDS.header_score, scratch))
    inputs.items.append((catalogue, ITEM_FIELDS))
    return inputs


def set_rekko_goal(settings: Settings) -> list[str]:
    """Write the challenge's goal to the settings file, but for what is set there. Returns sentences about it."""
    path = settings.home / SETTINGS_FILE
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    training = document.setdefault("training", tomlkit.table())
    sentences = []
    for name, wanted in _TRAINING.items():
        line = f"[training] {name} = {tomlkit.item(wanted).as_string()}"
        if name not in training:
            training[name] = wanted
            sentences.append(f"Set {line} in {path}.")
        elif training.unwrap()[name] != wanted:
            sentences.append(f"Kept your own {name} in {path}; the challenge has {line}.")
    with whole_file(path.resolve()) as file:
        file.write(tomlkit.dumps(document).encode())
    return sentences


def _with_modes(table: Table) -> Table:
    if "consumption_mode" not in table.columns:
        return table
    position = table.columns.index("consumption_mode")

    def spelled_out(block: Block) -> Block:
        columns = list(block.columns)
        known = pa.array(_MODES.values()).take(pc.index_in(columns[position], pa.array(_MODES.keys())))
        columns[position] = pc.coalesce(known, columns[position])
        return replace(block, columns=columns)

    names = ["mode" if name == "consumption_mode" else name for name in table.columns]
    return replace(table, columns=names, blocks=lambda: map(spelled_out, table.blocks()))


def _catalogue(path: Path, reading: ReadOptions) -> Table:
    try:
        items = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InvalidInputError(f"There is no file {path}", "put the challenge's catalogue there.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path} is not valid JSON ({error})", "get a whole copy.") from None
    if not isinstance(items, dict) or not all(isinstance(item, dict) for item in items.values()):
        raise InvalidInputError(f"{path} does not give an object for each item's id", "use the challenge's catalogue.")
    columns = ["item_id", "hidden", *_ATTRIBUTES.values()]
    return Table(str(path), columns, spool(_item_rows(items), columns, str(path), reading), "Rekko's catalogue")


def _item_rows(items: dict[str, dict[str, Any]]) -> Iterator[Row]:
    for number, (item_id, item) in enumerate(items.items(), 1):
        known = item | {"duration": item.get("duration") or None}  # the challenge writes an unknown one as 0
        cells = [item_id, item.get("availability") == [], *map(known.get, _ATTRIBUTES)]
        yield number, [text_of(cell) for cell in cells]
