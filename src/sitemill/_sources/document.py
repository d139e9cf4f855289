"""What is known about one input, and what all the parsers of one reading share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from .._model.options import Options
from .._rows.batch import Batch, places
from .._rows.run import Run

Kind = Literal["urlset", "index", "text", "feed", "table"]


class Listed(NamedTuple):
    """An entry of an index, as written."""

    loc: str
    lastmod: str | None
    line: int


@dataclass(eq=False)
class Document:
    source: int
    name: str
    input: int = 0  # Which of the user's inputs led here.
    kind: Kind = "table"
    size: int = 0  # Unpacked.
    gzip_layers: int = 0
    path: Path | None = None
    url: str | None = None  # Where it was fetched, or where its index says it is.
    content_type: str | None = None
    redirected_from: list[str] = field(default_factory=list)
    parent: "Document | None" = None
    listed: Listed | None = None
    children: list[Listed] = field(default_factory=list)
    truncated: bool = False
    failed: bool = False
    may_be_empty: bool = False  # Retired, or news on a quiet day.

    def children_as_rows(self) -> Batch:
        locs, lastmods, lines = zip(*self.children, strict=True)
        values = pl.DataFrame({"loc": locs, "lastmod": lastmods}, {"loc": pl.String, "lastmod": pl.String})
        return Batch(places(self.source, list(lines)).hstack(values))


@dataclass(eq=False)
class Reading:
    run: Run
    options: Options
    audit: bool = False  # Keep empty values, and report what only a check cares about.
    exact_lines: bool = True  # Counting lines in XML has a cost, and only cleaning needs them for every row.
    locs_only: bool = False  # Nothing else is wanted, so a parser may save itself the work.

    def note(self, text: str) -> None:
        if text not in self.run.notes and len(self.run.notes) < 20:
            self.run.notes.append(text)
