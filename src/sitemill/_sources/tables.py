"""Tables of any origin, seen one way: named columns of text, some of which hold lists of items."""

import contextlib
import dataclasses
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from enum import Enum
from operator import attrgetter, itemgetter
from types import NoneType
from typing import Any

import orjson
import polars as pl

from .._clean.column import VALUE, each
from .._clean.dates import timestamp_text
from .._model.extensions import CORE_FIELDS
from .._rows.batch import LIST_SEPARATOR

BARE = "loc"  # The column of an item or a page that was given as plain text.
_FEW = 500


class Table(ABC):
    names: list[str]

    @abstractmethod
    def text(self, name: str, decimal: bool = False) -> pl.Series:
        """A float that is whole loses its point, as an id should, unless `decimal`."""

    @abstractmethod
    def items(self, name: str) -> tuple[pl.Series, "Table"]:
        """The items in a column, and the position of each one's row."""


class Frame(Table):
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame
        self.names = frame.columns

    def text(self, name: str, decimal: bool = False) -> pl.Series:
        values = self._frame[name]
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration):
            return python_text(values.to_list(), decimal)
        if values.dtype == pl.Datetime:
            return timestamp_text(values)
        if values.dtype.is_float():
            text = values.fill_nan(None).cast(pl.String)
            return text if decimal else text.str.strip_suffix(".0")
        return values.cast(pl.String)

    def items(self, name: str) -> tuple[pl.Series, Table]:
        values = self._frame[name]
        if values.dtype == pl.String and not values.str.contains(r"^\s*[\[{]").any():
            values = _separate_addresses(values)
        elif not values.dtype.is_nested():
            return _python_items(values.to_list())
        items = values.alias(BARE).to_frame().with_row_index("at")
        items = (items if values.dtype == pl.Struct else items.explode(BARE)).drop_nulls(BARE)
        fields = items[BARE].struct.unnest() if items[BARE].dtype == pl.Struct else items.select(BARE)
        if fields.schema.get("publication") == pl.Struct:
            fields = fields.unnest("publication")
        return items["at"], Frame(fields)


def _separate_addresses(cells: pl.Series) -> pl.Series:
    """Several addresses in one cell. A comma alone may be part of one, as in a CDN's resizing paths."""
    marked = VALUE.str.replace_all(r"\s*[|\n]\s*", "\n").str.replace_all(
        r"[,;]\s*(https?://)|[,;]?\s+(https?://|/)", "\n${1}${2}"
    )
    return each(cells, marked.str.split("\n").list.filter(pl.element().str.strip_chars() != ""))


class Columns(Table):
    """Python values, pulled out one column at a time."""

    def __init__(self, names: list[str], column: Callable[[str], Sequence[Any]]) -> None:
        self.names = names
        self.column = column

    def text(self, name: str, decimal: bool = False) -> pl.Series:
        return python_text(self.column(name), decimal)

    def items(self, name: str) -> tuple[pl.Series, Table]:
        return _python_items(self.column(name))


def from_tuples(names: list[str], rows: Sequence[Sequence[Any]]) -> Columns:
    return Columns(names, lambda name: list(map(itemgetter(names.index(name)), rows)))


def from_records(records: Sequence[Any]) -> Columns:
    """Strings, dicts, `Page`s and their like, in any mix."""
    kinds = set(map(type, records))
    if kinds == {str}:
        return Columns([BARE], lambda _: records)
    if kinds == {tuple} and len(widths := set(map(len, records))) == 1:
        return from_tuples(list(CORE_FIELDS[: widths.pop()]), records)
    if len(kinds) == 1 and dataclasses.is_dataclass(records[0]):
        fields = dataclasses.fields(records[0])
        columns = {field.name: list(map(attrgetter(field.name), records)) for field in fields}
        used = [
            f.name for f in fields if f.default not in (None, ()) or columns[f.name].count(f.default) < len(records)
        ]
        return Columns(used, columns.__getitem__)
    dicts = records if kinds == {dict} else [as_dict(record) for record in records]
    keys = set().union(*dicts)
    names = sorted(key for key in keys if isinstance(key, str))
    return Columns(names, lambda name: list(map(dict.get, dicts, itertools.repeat(name))))


def next_records(records: Iterator[Any], most: int) -> tuple[Columns, int]:
    """A table of the next records, and their number.

    Objects are taken apart a few at a time. Held by the thousand, they keep Python's garbage collector busy.
    """
    some = list(itertools.islice(records, min(most, _FEW)))
    if not (some and dataclasses.is_dataclass(some[0])):
        some += itertools.islice(records, most - len(some))
        return from_records(some), len(some)
    columns: dict[str, list[Any]] = {}
    count = 0
    while some:
        table = from_records(some)
        for name in table.names:
            values = columns.setdefault(name, [])
            values += [None] * (count - len(values))
            values += table.column(name)
        count += len(some)
        del table, some[:]
        some += itertools.islice(records, min(most - count, _FEW))
    return Columns(list(columns), lambda name: columns[name] + [None] * (count - len(columns[name]))), count


def as_dict(record: Any) -> dict[str, Any]:
    if isinstance(record, dict):
        return record
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    if hasattr(record, "_asdict"):
        return dict(record._asdict())
    if hasattr(record, "keys"):
        return dict(record)
    if isinstance(record, tuple | list):
        return dict(zip(CORE_FIELDS, record, strict=False))
    return {BARE: record}


def _python_items(cells: Sequence[Any]) -> tuple[pl.Series, Table]:
    lists = [cell if type(cell) is list else _as_list(cell) for cell in cells]
    counts = pl.Series(list(map(len, lists)), dtype=pl.UInt32)
    at = pl.int_range(len(lists), dtype=pl.UInt32, eager=True).repeat_by(counts).explode().drop_nulls()
    items = list(itertools.chain.from_iterable(lists))
    table = from_records(items)
    if "publication" in table.names:
        table = from_records([as_dict(as_dict(item).get("publication") or {}) | as_dict(item) for item in items])
    return at, table


def _as_list(cell: Any) -> Sequence[Any]:
    if isinstance(cell, str):
        try:
            cell = orjson.loads(cell)
        except orjson.JSONDecodeError:
            cell = cell.strip()
    if cell is None or (isinstance(cell, str | Mapping) and not cell) or (isinstance(cell, float) and math.isnan(cell)):
        return ()
    if isinstance(cell, Mapping) and all(_is_language(key) for key in cell):
        return [{"hreflang": code, "href": href} for code, href in cell.items()]
    # A lazy translation can be iterated too, but it has a text of its own.
    is_text = not hasattr(cell, "dtype") and any("__str__" in vars(kind) for kind in type(cell).__mro__[:-1])
    return list(cell) if hasattr(cell, "__iter__") and not is_text and not isinstance(cell, Mapping) else [cell]


def _is_language(key: Any) -> bool:
    return key == "x-default" or (isinstance(key, str) and key[2:3] in ("", "-", "_") and key != "id")


def python_text(values: Sequence[Any], decimal: bool = False) -> pl.Series:
    kinds = set(map(type, values)) - {NoneType}
    if kinds in ({int}, {float}):
        with contextlib.suppress(TypeError, OverflowError):  # Too large a number.
            numbers = pl.Series(BARE, values, pl.Int64 if int in kinds else pl.Float64)
            return Frame(numbers.to_frame()).text(BARE, decimal)
    kinds.discard(str)
    if kinds and kinds <= {date, datetime}:
        with contextlib.suppress(orjson.JSONEncodeError):  # Many times faster than isoformat(), with offsets kept.
            values, kinds = orjson.loads(orjson.dumps(values)), set()
    if kinds:
        values = [value if type(value) is str else value_text(value, decimal) for value in values]
    try:
        return pl.Series(values, dtype=pl.String)
    except (UnicodeError, TypeError):  # A lone surrogate.
        return pl.Series([value and value.encode(errors="surrogatepass").decode(errors="replace") for value in values])


def value_text(value: Any, decimal: bool) -> str | None:
    if isinstance(value, float):
        return None if math.isnan(value) else str(value) if decimal else str(value).removesuffix(".0")
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, Enum):
        return value_text(value.value, decimal)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="replace")
    if isinstance(value, list | tuple) or type(value).__name__ == "ndarray":
        return LIST_SEPARATOR.join(" ".join(str(item).split()) for item in value) or None
    return str(value)
