"""A random sample of each file of a set, within a budget."""

import random
from collections import Counter
from typing import Any, NamedTuple

import polars as pl

from .._model.errors import OptionError, SourceError
from .._model.text import counted
from .read import read


class Sample(NamedTuple):
    sizes: dict[str, int]
    picks: list[tuple[str, str]]  # File and URL. The files take turns, so that any first part is fair to them all.
    notes: list[str]
    complete: bool


def sample_files(source: Any, each: int, budget: int) -> Sample:
    if each < 1:
        raise OptionError("--sample must be more than 0")
    seed = random.getrandbits(63)
    sizes: Counter[str] = Counter()
    kept = pl.DataFrame(schema={"sitemap": pl.String, "loc": pl.String})
    entries = read(source)
    for frame in entries.frames():
        rows = frame.select(pl.col("sitemap", "loc").cast(pl.String)).drop_nulls()
        sizes.update(dict(rows.group_by("sitemap", maintain_order=True).len().iter_rows()))
        # The lowest hashes of each file are a uniform sample, however the file was cut into frames.
        kept = (
            pl.concat([kept.select(rows.columns), rows])
            .unique()
            .with_columns(draw=pl.col("loc").hash(seed))
            .with_columns(turn=pl.col("draw").rank("ordinal").over("sitemap"))
            .filter(pl.col("turn") <= min(each, budget))
        )
    if kept.is_empty():
        raise SourceError("there is no URL to inspect")
    notes = []
    if sum(min(size, each) for size in sizes.values()) > budget:
        notes.append(f"The sample was cut to {counted(budget, 'URL')}, a day's quota.")
    complete = entries.report.complete
    if not complete:
        notes.append('Some of the set could not be read; "sitemill check" tells what.')
    return Sample(
        dict(sizes), kept.sort("turn", "sitemap").head(budget).select("sitemap", "loc").rows(), notes, complete
    )
