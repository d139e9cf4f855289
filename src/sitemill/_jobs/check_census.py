"""What a checked set holds: URLs per file, per section and per month."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from .._clean.dates import instant, newest
from .._clean.urls import origin_of, origins_of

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


def count(rows: pl.DataFrame, valid: pl.DataFrame, news: pl.DataFrame | None) -> Counts:
    """From any thread. `valid` is those cleaned `rows` that have an address, and `news` is the items as written."""
    files: dict[int, Contents] = defaultdict(Contents)
    dates = rows.get_column("lastmod", default=pl.Series(dtype=pl.String))
    start = 0
    for length, source in rows["source"].rle().struct.unnest().select("len", "value").rows():
        own = dates.slice(start, length).drop_nulls()
        files[source].add(Contents(length, 0, len(own), own.min(), newest(own)))  # type: ignore[arg-type]
        start += length
    if news is not None:
        for source, articles in rows["source"].gather(news["at"]).value_counts().rows():
            files[source].news = articles
    sections = {}
    if valid.height:
        origins, sources = origins_of(valid["loc"]), valid["source"]
        changes = valid[(origins.ne_missing(origins.shift()) | sources.ne_missing(sources.shift())).arg_true()]
        for source, line, loc in changes.group_by("source", maintain_order=True).head(2).rows():
            files[source].origins[origin_of(loc)] = (line, loc)
        sections = _sections(valid["loc"].str.slice(origins.str.len_bytes() + 1))
    return Counts(rows.height, files, sections, dict(dates.drop_nulls().str.head(7).value_counts().rows()))


def _sections(paths: pl.Series) -> dict[str, int]:
    """A page is in the section of its first directory, or else in "/". The paths lack their first slash."""
    slash = paths.str.find("/", literal=True)
    names = paths.str.head(slash).filter(paths.str.len_bytes() > slash + 1).alias("name").value_counts()
    names = names.filter(~names["name"].str.contains("?", literal=True))
    largest = names.top_k(MOST_SECTIONS, by=["count", "name"]) if names.height > MOST_SECTIONS else names
    sections = {f"/{name}": urls for name, urls in sorted(largest.rows())}
    inside = int(names["count"].sum())
    others = inside - sum(sections.values())
    return sections | {"/": sections.get("/", 0) + len(paths) - inside, OTHER_SECTIONS: others}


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
