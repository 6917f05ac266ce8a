"""Which column holds which field: by its usual names, or by the user's word."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from shortlist.data.kinds import normal_name
from shortlist.errors import InvalidInputError
from shortlist.io.readers.table import Table, TableColumn, split_kind

_LISTED_COLUMNS = 20


def snake_case(column: str) -> str:
    """Return one name for `Release Date`, `releaseDate` and `release_date:date`."""
    return normal_name(split_kind(column)[0])


def _key(column: str) -> str:
    return re.sub(r"[\W_]", "", snake_case(column))


@dataclass(frozen=True)
class Field:
    """Its names are in lower case, without spaces or signs."""

    name: str
    usual: str
    vague: str = ""
    """Names that count only when no column has a usual one."""

    def candidates(self, columns: Mapping[int, str]) -> list[int]:
        usual, vague = self.usual.split(), self.vague.split()
        whole = {position: _key(name) for position, name in columns.items()}
        inner = {position: _key(name.rpartition(".")[2]) for position, name in columns.items()}
        for keys, names in ((whole, usual), (inner, set(usual) - {"id"}), (whole, vague)):
            if found := [position for position, key in keys.items() if key in names]:
                return found
        return []


USER_ID = Field(
    "user_id",
    "userid useruid customerid visitorid clientid memberid accountid buyerid shopperid reviewerid userpseudoid",
    "user users customer visitor client member buyer uid username distinctid anonymousid",
)
ITEM_ID = Field(
    "item_id",
    "itemid itemuid elementuid productid movieid filmid articleid bookid trackid songid gameid videoid contentid "
    "listingid sku stockcode productcode itemcode asin",
    "item items product movie article isbn iid",
)
TIMESTAMP = Field(
    "timestamp",
    "timestamp ts datetime createdat eventtime eventtimestamp occurredat invoicedate orderdate orderedat purchasedate "
    "purchasedat transactiondate unixreviewtime ratedat viewedat watchedat playedat",
    "date time created day eventdate tdat",
)
EVENT_TYPE = Field("event_type", "eventtype event eventname interactiontype actiontype behaviortype", "action type")
VALUE = Field("value", "value eventvalue rating", "quantity qty stars")
EVENT_ID = Field("event_id", "eventid interactionid")
HIDDEN = Field("hidden", "hidden ishidden")
AVAILABLE_FROM = Field("available_from", "availablefrom")
AVAILABLE_UNTIL = Field("available_until", "availableuntil availableto")
RELEASED_AT = Field("released_at", "releasedat", "releasedate released publishedat publicationdate launchdate")


@dataclass(frozen=True)
class Fields:
    """The fields of one sort of file."""

    required: Sequence[Field]
    optional: Sequence[Field] = ()
    option: str | None = None
    """The option that maps a field to a column."""
    maps: Mapping[str, str] = field(default_factory=dict)
    own_name_wins: bool = False
    """Whether a column called just as the field settles it. Beside `item_id`, a catalogue's `sku` is an attribute."""

    def mapped(self, maps: Sequence[str]) -> "Fields":
        """Return these fields with the user's `field=column` settings."""
        names = [each.name for each in (*self.required, *self.optional)]
        chosen: dict[str, str] = {}
        for setting in maps:
            name, equals, column = (part.strip() for part in setting.partition("="))
            if not equals or name not in names:
                raise InvalidInputError(
                    f"{self.option} {setting} is not field=column", f"the field is one of {', '.join(names)}."
                )
            if chosen.setdefault(name, column) != column:
                raise InvalidInputError(f"{self.option} names two columns for {name}", "give one.")
        return replace(self, maps=chosen)

    def header_score(self, row: Sequence[str]) -> int:
        """Return how many fields the row names. One vague name is no sign of a header: `user` may be a cell."""
        keys = {_key(cell) for cell in row if len(cell) < 100}
        fields = (*self.required, *self.optional)
        usual = sum(not keys.isdisjoint(each.usual.split()) for each in self.required)
        mapped = sum(_key(column) in keys for column in self.maps.values() if column and not column.isdecimal())
        known = sum(not keys.isdisjoint(f"{each.usual} {each.vague}".split()) for each in fields)
        return usual + mapped + known if usual or mapped or known > 1 else 0

    def candidates(self, table: Table, wanted: Field) -> list[TableColumn]:
        if wanted.name in self.maps:
            return [self._chosen(table, wanted.name)] if self.maps[wanted.name] else []
        taken = {self._chosen(table, name).position for name, column in self.maps.items() if column}
        free = {position: name for position, name in enumerate(table.columns) if position not in taken}
        own = [position for position, name in free.items() if self.own_name_wins and name == wanted.name]
        return [TableColumn(table, position) for position in own or wanted.candidates(free)]

    def find(self, table: Table, wanted: Field) -> TableColumn | None:
        found = self.candidates(table, wanted)
        if len(found) > 1:
            names = " and ".join(repr(column.name) for column in found)
            hint = f"choose with {self.option} {wanted.name}=COLUMN" if self.option else "remove one"
            raise InvalidInputError(f"{table.name} has {names}, and either could be {wanted.name}", f"{hint}.")
        return found[0] if found else None

    def require(self, table: Table, wanted: Field, otherwise: str = "") -> TableColumn:
        if column := self.find(table, wanted):
            return column
        hint = f"name it with {self.option} {wanted.name}=COLUMN" if self.option else f"call it {wanted.name}"
        raise InvalidInputError(
            f"{table.name} has no column for {wanted.name} ({_listed(table)})", f"{hint}{otherwise}."
        )

    def _chosen(self, table: Table, name: str) -> TableColumn:
        given = self.maps[name]
        found = [position for position, column in enumerate(table.columns) if column == given]
        found = found or [position for position, column in enumerate(table.columns) if _key(column) == _key(given)]
        if not found and given.isdecimal() and 1 <= int(given) <= len(table.columns):
            found = [int(given) - 1]
        if len(found) != 1:
            raise InvalidInputError(
                f"{table.name} has {'several columns' if found else 'no column'} {given!r} ({_listed(table)})",
                f"give {self.option} {name}= a column's name, or its position from 1.",
            )
        return TableColumn(table, found[0])


def _listed(table: Table) -> str:
    if not table.named:
        return f"it has {len(table.columns)} columns and no header, so they go by position"
    names = ", ".join(name[:40] for name in table.columns[:_LISTED_COLUMNS])
    return f"it has {names}{', ...' if len(table.columns) > _LISTED_COLUMNS else ''}"
