"""Reading a source's entries as they were written."""

import json
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from .._formats import tables
from .._io.folder import replace_file
from .._model.options import JOB_GROUPS, Options
from .._model.page import Page
from .._model.report import Report
from .._rows.batch import Batch
from .._rows.run import Run
from .._sources.listing import Listing

R = TypeVar("R")


def save_report(report: Report, options: Options) -> None:
    if options.report:
        with replace_file(Path(options.report), public=False) as file:
            file.write(json.dumps(report.as_dict(), indent=2).encode() + b"\n")


class Entries:
    """The entries of a source. Each iteration reads the source anew, a batch at a time."""

    def __init__(self, source: Any, follow: bool, options: Options) -> None:
        self._source, self._follow, self._options = source, follow, options
        self._listing: Listing | None = None

    def __iter__(self) -> Iterator[Page]:
        for batch in self.rendered(lambda batch, _: batch):
            yield from tables.pages(batch)

    def frames(self) -> Iterator[pl.DataFrame]:
        """Polars frames that all have one schema. The `sitemap` column names each row's file."""
        return self.rendered(lambda batch, sources: tables.conformed(tables.nested(batch, sources)))

    def rendered(self, render: Callable[[Batch, list[str]], R], locs_only: bool = False) -> Generator[R, None, None]:
        with Run(self._options) as run:
            self._listing = listing = Listing(run, self._follow)
            yield from listing.rendered(self._source, lambda batch: render(batch, run.findings.sources), locs_only)
        save_report(listing.report(), self._options)

    @property
    def report(self) -> Report:
        """The account of the latest reading, as far as it has come."""
        return self._latest().report()

    @property
    def children(self) -> list[Page]:
        """The sitemaps that the indexes list, each with its `loc` and `lastmod`."""
        return [Page(loc, lastmod) for loc, lastmod, _ in self._latest().children.iter_rows()]

    def child_frame(self) -> pl.DataFrame:
        return tables.conformed(self._latest().children)

    def _latest(self) -> Listing:
        if self._listing is None:
            for _ in self.rendered(lambda *_: None, locs_only=True):
                pass
        assert self._listing
        return self._listing


def read(source: Any, follow: bool = True, **options: Any) -> Entries:
    """The entries of any source, neither normalised nor deduplicated. Nothing is read until they are asked for.

    With `follow`, an index leads on to its children. A child that cannot be read is a finding in `report`, whose
    `complete` is then false.
    """
    return Entries(source, follow, Options(options, JOB_GROUPS["read"]))
