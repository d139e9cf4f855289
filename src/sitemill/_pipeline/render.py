"""Clean rows as the text of their entries.

A rendered row has `loc`, `entry`, its `size` with the line feed, `lastmod`, its `part`, and a flag for each kind of
extension that it uses.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import polars as pl

from .._clean.dates import instants
from .._clean.urls import origin_of
from .._formats.format import Format
from .._model.extensions import CORE_FIELDS, EXTENSIONS
from .._rows.batch import has_values, optional, stacked
from .intake import Intake
from .pack import Room, Ruler
from .parts import Parts
from .staging import locs_of
from .tally import Tally

_KINDS = [extension.name for extension in EXTENSIONS]


class Renderer:
    def __init__(self, intake: Intake, chosen: Format, parts: Parts) -> None:
        self._intake, self._format, self._parts = intake, chosen, parts
        self._room = cache(lambda key: Room(chosen, parts[key]))
        options = intake.run.options
        self._home = None if options.base_url or options.by_host else origin_of(intake.first_loc or "") + "/"

    def __call__(self, number: int, rows: pl.DataFrame) -> pl.DataFrame:
        tally, findings = self._intake.tally, self._intake.run.findings
        entries = self._format.entries(rows)
        keys = self._parts.keys_of(rows, self._intake.supply_of_batch[number])
        part = pl.lit(keys[0]) if len(keys) == 1 else keys
        rows = rows.with_columns(optional(rows, "lastmod"), entry=entries, size=entries.str.len_bytes() + 1, part=part)
        if entries.has_nulls():
            rows = tally.without(rows, entries.is_null(), "feed-unfit")
        kinds = [name for name in _KINDS if name in rows.columns and name in self._format.carries]
        rows = self._without_too_large(rows, keys, kinds)
        if self._home and not (at_home := rows["loc"].str.starts_with(self._home)).all():
            findings.add_rows("mixed-hosts", rows.filter(~at_home))
        for name in (*CORE_FIELDS, *_KINDS, "extra"):
            if name not in self._format.carries and has_values(rows, name):
                lost = rows.drop_nulls(name)
                findings.add_rows("format-cannot-carry", lost, lost["loc"] + f" ({name})")
        place = ["source", "line"] if self._format.is_feed else []
        return rows.select("at", *place, "loc", "entry", "size", "lastmod", "part", pl.col(kinds).is_not_null())

    def _without_too_large(self, rows: pl.DataFrame, keys: pl.Series, kinds: list[str]) -> pl.DataFrame:
        largest = rows["size"].max()
        for key in keys.unique():
            room = self._room(key)
            if isinstance(largest, int) and largest > room.bytes(tuple(kinds)):
                bare = room.bytes(())
                heads = [pl.col(name).is_not_null() * (bare - room.bytes((name,))) for name in kinds]
                too_large = (pl.sum_horizontal("size", *heads) > bare) & (pl.col("part") == key)
                rows = self._intake.tally.without(rows, rows.select(too_large).to_series(), "entry-too-large")
        return rows


def with_locs(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(locs_of(rows["entry"]))


def newest_first(frames: Iterable[pl.DataFrame], room: Room, tally: Tally) -> Iterator[pl.DataFrame]:
    """What one feed holds."""
    kept: list[pl.DataFrame] = []
    for frame in frames:
        rows = stacked([*kept, frame.with_columns(moment=instants(frame["lastmod"]))])
        rows = rows.sort("moment", descending=True, nulls_last=True, maintain_order=True)
        kept = [rows.head(room.max_urls).with_columns(pl.col(pl.String) + "")]  # A copy, so that the batch is freed.
        tally.leave_out(rows.slice(room.max_urls), "feed-older-page")
    for rows in kept:
        end = Ruler(rows).fitting(0, rows.height, room).end
        tally.leave_out(rows.slice(end), "feed-older-page")
        yield rows.head(end)
