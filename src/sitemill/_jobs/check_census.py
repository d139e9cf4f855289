"""What a checked set holds: URLs per file, per section and per month."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from .._clean.dates import instant, newest
from .._clean.urls import origins_of
from .._rows.batch import optional

MOST_SECTIONS = 1_000
OTHER_SECTIONS = "(other)"


@dataclass
class Contents:
    """Of one file, or of the part of it that lies in one batch."""

    entries: int = 0
    news: int = 0
    dated: int = 0
    oldest: str | None = None  # By text, which is near enough to tell whether all dates are alike.
    newest: str | None = None
    origins: dict[str, tuple[int, str]] = field(default_factory=dict)  # The first two, each with a line and a loc.

    def add(self, later: "Contents") -> None:
        self.entries += later.entries
        self.news += later.news
        self.dated += later.dated
        self.oldest = min(filter(None, (self.oldest, later.oldest)), default=None)
        self.newest = max(filter(None, (self.newest, later.newest)), key=instant, default=None)
        for origin, first in later.origins.items():
            if len(self.origins) < 2:
                self.origins.setdefault(origin, first)


class Counts(NamedTuple):
    rows: int
    files: dict[int, Contents]
    sections: dict[str, int]
    months: dict[str, int]


def count(rows: pl.DataFrame, news: pl.DataFrame | None) -> Counts:
    """From any thread. The rows are cleaned; the news items are as they were written."""
    rows = rows.select("source", "line", "loc", optional(rows, "lastmod"))
    files = {}
    for source, start, length in _stretches(rows["source"]):
        dates = rows["lastmod"].slice(start, length).drop_nulls()
        contents = Contents(length, 0, len(dates), dates.min(), newest(dates))  # type: ignore[arg-type]
        files.setdefault(source, Contents()).add(contents)
    if news is not None:
        for source, articles in rows["source"].gather(news["at"]).value_counts().rows():
            files[source].news = articles
    valid = rows.drop_nulls("loc")
    if valid.height:
        origins = valid.with_columns(origin=origins_of(valid["loc"]))
        changes = origins.filter(
            pl.any_horizontal(pl.col(n).ne_missing(pl.col(n).shift()) for n in ("source", "origin"))
        )
        for source, line, loc, _, origin in changes.group_by("source", maintain_order=True).head(2).rows():
            files[source].origins[origin] = (line, loc)
    months = rows["lastmod"].drop_nulls().str.head(7).value_counts()
    return Counts(rows.height, files, _sections(valid["loc"]), dict(months.rows()))


def _stretches(sources: pl.Series) -> list[tuple[int, int, int]]:
    runs = sources.rle().struct.unnest()
    return runs.select("value", (pl.col("len").cum_sum() - pl.col("len")).alias("start"), "len").rows()


def _sections(locs: pl.Series) -> dict[str, int]:
    """A page is in the section of its first directory, or else in "/"."""
    parts = locs.str.splitn("/", 5).struct
    names = parts[3].filter(parts[4].str.len_bytes() > 0).alias("name").value_counts()
    names = names.filter(~pl.col("name").str.contains("?", literal=True))
    sections = {f"/{name}": urls for name, urls in names.top_k(MOST_SECTIONS, by=["count", "name"]).rows()}
    inside = int(names["count"].sum())
    others = inside - sum(sections.values())
    return sections | {"/": sections.get("/", 0) + len(locs) - inside, OTHER_SECTIONS: others}


class Census:
    """Give it each batch's counts, in order."""

    def __init__(self) -> None:
        self.files: dict[int, Contents] = defaultdict(Contents)
        self._sections: Counter[str] = Counter()
        self._months: Counter[str] = Counter()

    def add(self, counts: Counts) -> None:
        for source, contents in counts.files.items():
            self.files[source].add(contents)
        self._months.update(counts.months)
        self._sections.update(counts.sections)
        if len(self._sections) > 50 * MOST_SECTIONS:  # Each page has a directory of its own.
            self._sections = Counter(self.sections())

    def sections(self) -> dict[str, int]:
        """The largest first."""
        kept = Counter(dict(self._sections.most_common(MOST_SECTIONS)))
        kept[OTHER_SECTIONS] += self._sections.total() - kept.total()
        return dict((+kept).most_common())

    def months(self) -> dict[str, int]:
        return dict(sorted(self._months.items()))
