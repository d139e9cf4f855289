"""Records: Python objects, JSON Lines and a JSON array."""

import codecs
import copy
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson
import polars as pl

from .._io.streams import within_limit
from .._model.errors import DamagedError
from .._rows.batch import BATCH_ROWS, Batch, Task, places, ready
from .document import Document, Reading
from .layout import Layout
from .names import FIELDS
from .tables import Table, from_records, next_records

_FIRST_RECORDS = 2_000
_WRAPPERS = ("urls", "pages", "data", "items", "results", "rows", "records", "entries")
WRAPPED = re.compile(rf'"(?:{"|".join(_WRAPPERS)})"\s*:\s*\['.encode())
_NOT_READ = {
    "lastmodfile": '"lastmodfile" is not read, as a file\'s time is not a page\'s date; give "lastmod".',
    "expires": '"expires" is not written, as the sitemap protocol has no such element.',
}


def _batch(table: Table, where: pl.DataFrame, reading: Reading) -> Batch:
    for name in _NOT_READ.keys() & table.names:
        reading.note(_NOT_READ[name])
    return Layout(table.names, reading.options, records=True).batch(table, where)


def demand_columns(table: Table, reading: Reading) -> None:
    """Judge the first records as a table, so that a missing column is an error and not a million skipped rows."""
    Layout(table.names, reading.options)


def object_tasks(objects: Iterable[Any], document: Document, reading: Reading) -> Iterator[Task]:
    """The objects are read on the caller's thread, as they may belong to it."""
    objects, line, length = snapshots(iter(objects)), 1, _FIRST_RECORDS
    while True:
        table, count = next_records(objects, length)
        if not count:
            return
        if line == 1:
            demand_columns(table, reading)
        batch = _batch(table, places(document.source, range(line, line + count)), reading)
        line += count
        # Pages with many extensions make shorter batches.
        items = sum(frame.height for frame in batch.items.values())
        length = max(1, BATCH_ROWS * count // (count + items))
        yield ready(batch)


def snapshots(objects: Iterator[Any]) -> Iterator[Any]:
    """A generator may fill one dict again and again."""
    first, kept = [], []
    for item in itertools.islice(objects, 2):
        first.append(item)
        kept.append(dict(item) if isinstance(item, dict) else copy.copy(item) if hasattr(item, "loc") else item)
    reused = len(first) == 2 and first[0] is first[1]
    return itertools.chain(kept, map(copy.copy, objects) if reused else objects)


def json_lines(lines: pl.DataFrame, reading: Reading) -> list[Batch]:
    texts = lines["text"].str.strip_chars(" \t,\ufeff").to_list()
    try:
        return [_batch(from_records(list(map(orjson.loads, texts))), lines.drop("text"), reading)]
    except orjson.JSONDecodeError:
        records = list(map(lenient_json, texts))
    broken = pl.Series([record is None for record in records])
    table = from_records([record for record in records if record is not None])
    good = _batch(table, lines.filter(~broken).drop("text"), reading)
    bad = lines.filter(broken).select("source", "line", loc=pl.col("text").str.head(500), skip=pl.lit("row-malformed"))
    return [good, Batch(bad)]


def lenient_json(text: str | bytes) -> Any:
    """Python's parser also takes NaN and lone surrogates, as Python itself writes them."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def array_tasks(chunks: Iterator[bytes], document: Document, reading: Reading) -> Iterator[Task]:
    """A record's place in the array stands in for its line."""
    damage: list[DamagedError] = []

    def records() -> Iterator[Any]:
        try:
            for values in _values(chunks):
                yield from values
        except DamagedError as error:
            damage.append(error)  # The records before it are still to be given out.

    yield from object_tasks(records(), document, reading)
    if damage:
        raise damage[0]


def _unwrapped(value: Any) -> list[Any]:
    """The records of an answer such as {"count": 2, "pages": [...]}, or else the value as one record."""
    if isinstance(value, dict) and not any(isinstance(value.get(name), str) for name in FIELDS["loc"]):
        lists: list[list[Any]] = [value[key] for key in _WRAPPERS if isinstance(value.get(key), list)]
        if len(lists) == 1:
            return lists[0]
    return [value]


def _values(chunks: Iterator[bytes]) -> Iterator[list[Any]]:
    """The values of an array, or of objects that stand back to back, without holding them all."""
    decode, gap = json.JSONDecoder().raw_decode, re.compile(r"[\s,`]*(?:\][\s,`]*)?").match
    text, count, first, last, opened = "", 0, "", "", False
    for piece in codecs.iterdecode(chunks, "utf-8", "replace"):
        text, values = within_limit(text) + piece, []
        first, last = first or piece.lstrip()[:1], piece.rstrip(" \t\n`")[-1:] or last
        at = text.index("[") + 1 if first == "[" and not opened else 0
        opened = bool(first)
        while (at := gap(text, at).end()) < len(text):  # type: ignore[union-attr]
            try:
                value, at = decode(text, at)
            except (ValueError, RecursionError):
                break
            values += [value] if first == "[" else _unwrapped(value)
        text, count = text[at:], count + len(values)
        yield values
    if text or first + last not in ("[]", "{}"):
        raise DamagedError(f"its JSON is broken or cut off after record {count:,}")
