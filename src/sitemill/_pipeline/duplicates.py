"""Exact dedupe in bounded memory. Hashes only nominate the rows whose keys are then compared."""

import itertools
from collections import Counter
from collections.abc import Sequence

import polars as pl

from .._clean.urls import page_keys
from .._model.extensions import CORE_FIELDS, EXTENSIONS
from .._rows.batch import mask_at
from .._rows.spill import Ticket, by_key
from .spool import Spool, Stored, numbered
from .tally import DUPLICATE, Tally

FILLED = (*CORE_FIELDS[1:], *(extension.name for extension in EXTENSIONS), "extra", "title", "group", "lang")
MOST_INPUTS_COMPARED = 100  # The pairs grow with the square.


class Overlaps:
    """How the duplicates lie within and between a merge's inputs."""

    def __init__(self, input_of_source: Sequence[int]) -> None:
        self.input_of_source = pl.Series(input_of_source, dtype=pl.UInt32)
        self.within: Counter[int] = Counter()
        self.samples: dict[int, list[str]] = {}
        self.between: Counter[tuple[int, int]] = Counter()

    def add(self, leaders: pl.DataFrame) -> None:
        pages = leaders.group_by("key", "input").agg(pl.col("copies").sum(), pl.col("loc").min())
        inside = pages.filter(pl.col("copies") > 1).group_by("input")
        for number, extra, locs in inside.agg((pl.col("copies") - 1).sum(), pl.col("loc").bottom_k(5)).rows():
            self.within[number] += extra
            self.samples[number] = sorted(self.samples.get(number, []) + locs)[:5]
        if (self.input_of_source < MOST_INPUTS_COMPARED).all():
            for numbers, count in pages.group_by("key").agg(pl.col("input").sort()).group_by("input").len().rows():
                self.between.update(dict.fromkeys(itertools.combinations(numbers, 2), count))


class Duplicates:
    """Give each batch to `prepare` and its result to `add`, then call `resolve`."""

    def __init__(self, spool: Spool, tally: Tally, ignore_slash: bool) -> None:
        self._spool, self._tally, self._run = spool, tally, spool.run
        self._ignore_slash = ignore_slash
        self._hashes = by_key(self._run.shelf, "hash")
        self._verdicts = spool.by_batch()
        self._suspects: dict[int, Ticket] = {}

    def prepare(self, rows: pl.DataFrame, typed_escapes: bool = True) -> tuple[Stored, pl.Series]:
        """Shelve a batch, from any thread."""
        hashes = page_keys(rows["loc"], self._ignore_slash, typed_escapes).hash().alias("hash")
        stored = self._spool.store(rows.with_columns(hashes))
        hashes = hashes.sort()
        return stored, hashes.filter(hashes.ne_missing(hashes.shift(2)))  # Two copies prove a repeat.

    def add(self, prepared: tuple[Stored, pl.Series]) -> None:
        stored, hashes = prepared
        self._hashes.add(numbered(hashes.to_frame(), len(self._spool.batches)))
        self._spool.batches.append(stored)

    def resolve(self, overlaps: Overlaps | None = None) -> bool:
        """Find the duplicates, and have the spool's next pass leave them out. False if there are surely none."""
        run, suspects, leaders = self._run, self._spool.by_batch(), by_key(self._run.shelf, "hash")
        for repeated in run.map(self._repeated, self._hashes.groups()):
            suspects.add(repeated)
        self._spool.settle("Finding duplicates")
        numbers = suspects.numbers()
        found = run.map(lambda number: self._leaders(number, suspects.take(number), overlaps), numbers)
        for done, rows in enumerate(found, 1):
            leaders.add(rows)
            run.progress("Finding duplicates", done, len(numbers))
        for rows, verdicts in run.map(self._judge, leaders.groups()):
            self._verdicts.add(verdicts)
            if overlaps:
                overlaps.add(rows)
        self._spool.defer(self._without_duplicates)
        return bool(numbers)

    def _repeated(self, group: list[Ticket]) -> pl.DataFrame:
        rows = self._run.shelf.gather(group)
        ordered = rows["hash"].sort()
        return rows.filter(pl.col("hash").is_in(ordered.filter(ordered == ordered.shift(1)).implode()))

    def _leaders(self, number: int, suspects: pl.DataFrame | None, overlaps: Overlaps | None) -> pl.DataFrame:
        """One row for each of a batch's suspect pages, so that a million copies of one cost little."""
        assert suspects is not None
        rows, by = self._spool.stored(number), ["key"]
        rows = rows[rows["hash"].is_in(suspects["hash"].implode()).arg_true()]
        rows = rows.with_columns(page_keys(rows["loc"], self._ignore_slash))
        self._suspects[number] = self._run.shelf.put(rows.select("at", "source", "line", "loc", "key"))
        if overlaps:
            rows, by = rows.with_columns(input=overlaps.input_of_source.gather(rows["source"])), ["key", "input"]
        firsts = rows.group_by(by).agg(pl.col("hash", "at", "loc").first(), *_first_values(rows), copies=pl.len())
        return numbered(firsts, number)

    def _judge(self, group: list[Ticket]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """For each page in each batch: the spelling that stays and, if it stays there, its position and values."""
        rows = self._run.shelf.gather(group).sort("batch", "at")
        pages = rows.group_by("key").agg(pl.col("at", "loc").first(), *_first_values(rows), "batch")
        verdicts = pages.with_columns(home=pl.col("batch").list.first(), batch=pl.col("batch").list.unique())
        at_home = pl.when(pl.col("batch") == pl.col("home"))
        kept = [at_home.then(name).alias(f"first {name}") for name in ("at", *FILLED) if name in rows.columns]
        return rows, verdicts.explode("batch").select("batch", "key", *kept, detail="loc")

    def _without_duplicates(self, number: int, rows: pl.DataFrame) -> pl.DataFrame:
        verdicts = self._verdicts.take(number)
        if verdicts is None:
            return rows.drop("hash")
        judged = self._run.shelf.get(self._suspects.pop(number)).join(verdicts, on="key")
        later = judged.filter(judged["at"].ne_missing(judged["first at"]))
        self._tally.leave_out(later, DUPLICATE)
        firsts = verdicts.drop_nulls("first at")
        for name in FILLED:
            if (values := firsts.get_column(f"first {name}", default=None)) is not None:
                own = rows[name].clone() if name in rows.columns else values.clear(rows.height)
                rows = rows.with_columns(own.scatter(firsts["first at"], values).alias(name))
        return rows.drop("hash").filter(~mask_at(later["at"], rows.height))


def _first_values(rows: pl.DataFrame) -> list[pl.Expr]:
    values = {name: pl.col(name).first(ignore_nulls=True) for name in FILLED if name in rows.columns}
    if "group" in values and "lang" in values:  # One page may serve several locales, each on a row of its own.
        codes = pl.col("lang").filter(pl.col("group") == values["group"]).drop_nulls().unique(maintain_order=True)
        values["lang"] = pl.when(codes.len() > 0).then(codes.str.join(" ")).otherwise(values["lang"])
    return list(values.values())
