"""Which file each row goes to. A URL stays in its file, and new ones go to the end.

Hashes decide only where a row goes. Whether it changed is decided by comparing text.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from .._formats.format import Format
from .._rows.batch import mask_at
from .._rows.spill import Buckets, Ticket, by_key
from .changes import Changes
from .intake import Intake
from .pack import Room, Ruler, Span, packed
from .parts import Part, Parts
from .previous import Lot, OldFile, Previous
from .render import newest_first, with_locs
from .spool import numbered

_NO_ROWS = pl.Schema({"entry": pl.String, "size": pl.UInt32, "lastmod": pl.String})


class Load(NamedTuple):
    """Rows that make whole files, each given by its span and number."""

    part: Part
    rows: pl.DataFrame
    files: list[tuple[Span, int]]

    def size(self) -> int:
        return self.files[-1][0].last_byte


class Placer:
    def __init__(
        self, intake: Intake, chosen: Format, parts: Parts, previous: Previous, changes: Changes | None
    ) -> None:
        self._intake, self._spool, self._run = intake, intake.spool, intake.run
        self._format, self._parts, self._previous, self._changes = chosen, parts, previous, changes
        self._by_lot = Buckets(self._run.shelf, pl.col("lot"))
        self._moved = Buckets(self._run.shelf, pl.col("part"))
        self._newcomers = Buckets(self._run.shelf, pl.col("part"))
        self._open_files: dict[str, OldFile] = {}  # Each part's last file, which takes new rows if it has room.
        self._open_rows: dict[str, Ticket] = {}
        self._with_stayers: set[str] = set()  # Parts.
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))

    def loads(self, afresh: bool, one_feed: bool) -> Iterator[Load]:
        """`one_feed` keeps just the newest rows of each part."""
        places = self._previous.read()
        if afresh or not self._previous.files:
            for _ in places:
                pass
        else:
            self._route(places)
            self._number_on()
        options = self._run.options
        supplies = set(self._intake.supply_of_batch)
        straight = None  # With one part and no previous set, rows flow to their files without a stop on the shelf.
        if len(supplies) == 1 and not (options.section_by or options.by_host or self._previous.lots):
            straight = self._parts.get_or_add(supplies.pop())
        else:
            for newcomers in self._spool.map(self._without_stayers, "Placing"):
                self._newcomers.add(newcomers)
            lots = enumerate(self._previous.lots)
            for load, overflow in self._run.map(self._refill, lots, lambda each: each[1].size):
                for rows in overflow:
                    self._moved.add(rows)
                yield from [load] if load else []
        for part in self._parts.in_order():
            frames = (
                self._spool.map(lambda _, rows: rows, "Writing")
                if part is straight
                else self._newcomers.stream(part.key)
            )
            yield from self._tail(part, frames, one_feed)

    def _route(self, places: Iterable[pl.DataFrame]) -> None:
        """Have the spool's next pass give each row its old `lot` and `slot`, if it has them."""
        run, spool = self._run, self._spool
        both, found = by_key(run.shelf, "hash"), spool.by_batch()

        def hashes(number: int) -> pl.DataFrame:
            return numbered(spool.stored(number)["loc"].hash().unique().to_frame("hash"), number)

        def matched(group: list[Ticket]) -> pl.DataFrame | None:
            rows = run.shelf.gather(group)
            if not {"batch", "lot"} <= set(rows.columns):
                return None
            # A URL that an interrupted build left in two files counts as new, which cancels both.
            old = rows.drop_nulls("lot").select("hash", "lot", "slot").unique("hash", keep="none")
            return rows.drop_nulls("batch").select("batch", "hash").join(old, on="hash")

        def with_places(number: int, rows: pl.DataFrame) -> pl.DataFrame:
            if (old := found.take(number)) is None:
                return rows
            hashed = rows["loc"].hash().to_frame("hash")
            return rows.hstack(hashed.join(old, on="hash", how="left", maintain_order="left").select("lot", "slot"))

        for rows in itertools.chain(places, run.map(hashes, range(len(spool.batches)))):
            both.add(rows)
        for pairs in run.map(matched, both.groups()):
            found.add(pairs)
        spool.defer(with_places)

    def _number_on(self) -> None:
        files: dict[str, list[OldFile]] = defaultdict(list)
        for file in self._previous.files:
            files[file.part].append(file)
        for key, own in files.items():
            last = max(own, key=lambda file: file.child.number)
            # The URLs of a lost file look new. Putting them under its number restores it.
            reused = [file.child.number for file in own if not file.whole]
            if not reused:
                self._open_files[key], reused = last, [last.child.number]
            self._numbers[key] = itertools.chain(reused, itertools.count(last.child.number + 1))

    def _without_stayers(self, _: int, rows: pl.DataFrame) -> pl.DataFrame:
        if "lot" not in rows.columns:
            return rows.drop("at")
        parts = pl.Series([lot.files[0].part for lot in self._previous.lots])
        stays = (parts.gather(rows["lot"]) == rows["part"]).fill_null(False)
        self._by_lot.add(rows.drop("at", "part", "loc").filter(stays))  # An entry holds its address.
        return rows.drop("at", "lot", "slot").filter(~stays)

    def _refill(self, numbered_lot: tuple[int, Lot]) -> tuple[Load | None, list[pl.DataFrame]]:
        """A lot's files with the rows that stay in them, and the rows that no longer fit."""
        number, lot = numbered_lot
        rows, key = self._by_lot.take(number), lot.files[0].part
        if rows is not None and not rows["slot"].is_sorted():
            rows = rows.sort("slot")
        self._compare(lot, rows)
        if rows is None:
            return None, []
        part = self._parts[key]
        self._with_stayers.add(key)
        ruler, room = Ruler(rows), Room(self._format, part)
        ends = rows["slot"].search_sorted(pl.Series([file.child.urls for file in lot.files], dtype=pl.UInt32).cum_sum())
        files, overflow = [], []
        for file, (start, stop) in zip(lot.files, itertools.pairwise([0, *ends]), strict=True):
            if file is self._open_files.get(key):
                self._open_rows[key] = self._run.shelf.put(rows[start:stop].drop("slot"))
            elif stop > start:
                span = ruler.fitting(start, stop, room)
                files.append((span, file.child.number))
                if span.end < stop:
                    overflow.append(rows[span.end : stop].drop("slot").with_columns(part=pl.lit(key)))
        return Load(part, rows, files) if files else None, overflow

    def _compare(self, lot: Lot, rows: pl.DataFrame | None) -> None:
        if self._changes and lot.tickets:
            old, lot.tickets = self._run.shelf.gather(lot.tickets), []
            if rows is not None:
                same = old["entry"].gather(rows["slot"]) == rows["entry"]
                self._changes.arrived(with_locs(rows.filter(~same)))
                old = old.filter(~mask_at(rows["slot"].filter(same), old.height))
            self._changes.left(with_locs(old), lot.files[0].part, lot.files[0].child.rolling)

    def _tail(self, part: Part, newcomers: Iterator[pl.DataFrame], one_feed: bool) -> Iterator[Load]:
        room, numbers = Room(self._format, part), self._numbers[part.key]
        if one_feed:
            newcomers = newest_first(newcomers, room, self._intake.tally)
        opening = [self._run.shelf.get(self._open_rows[part.key])] if part.key in self._open_rows else []
        frames = itertools.chain(opening, self._moved.stream(part.key), map(self._arriving, newcomers))
        empty = True
        for rows, spans in packed(frames, room):
            empty = False
            yield Load(part, rows, [(span, next(numbers)) for span in spans])
        # A news file's address must go on answering.
        if empty and part.supply.options.news and part.key not in self._with_stayers:
            yield Load(part, _NO_ROWS.to_frame(), [(Span(0, 0, 0, 0, ("news",)), 1)])

    def _arriving(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self._changes:
            (self._changes.arrived if self._previous.lots else self._changes.added)(rows)
        return rows
