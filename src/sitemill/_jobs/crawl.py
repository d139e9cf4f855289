"""A site's indexable pages, found by following its links."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from .._clean.rows import Cleaner, report_unmatched_filters
from .._clean.urls import origin_of
from .._formats import tables
from .._model.options import JOB_GROUPS, Options
from .._model.page import Page
from .._model.report import Report
from .._pipeline.tally import Tally
from .._rows.batch import Batch
from .._rows.run import Run
from .._sources.crawl import Crawler
from .._sources.html import batch_of
from .read import save_report


class Crawl:
    """The pages of a site. Each iteration crawls it anew."""

    def __init__(self, url: str, options: Options) -> None:
        self._url, self._options = url, options
        self._report: Report | None = None

    def __iter__(self) -> Iterator[Page]:
        for batch in self._batches():
            yield from tables.pages(batch)

    def json_lines(self) -> Iterator[bytes]:
        for batch in self._batches():
            yield tables.json_lines(tables.nested(batch, [self._url]).drop("sitemap"))

    @property
    def report(self) -> Report:
        """The account of the latest crawl that ran to its end. `complete` is false if it missed pages."""
        if self._report is None:
            for _ in self._batches():
                pass
        assert self._report
        return self._report

    def _batches(self) -> Iterator[Batch]:
        with Run(self._options) as run:
            source, tally = run.findings.source(self._url), Tally(run)
            found = Crawler(run, self._options, source).crawl(run.client.trust(self._url))
            start = next(found)
            cleaner = Cleaner(run, self._options.but(base_url=origin_of(start[0].url)))
            for pages in chain([start], found):
                cleaned = cleaner.clean(batch_of(pages, source, titles=True))
                tally.read += len(pages)
                tally.leave_out(cleaned.skipped)
                if cleaned.rows.height:
                    yield cleaned
            report_unmatched_filters(run, [cleaner])
        self._report = replace(tally.report(), findings=run.findings.listed(), notes=run.notes, complete=not run.gaps)
        save_report(self._report, self._options)


def crawl(url: str, **options: Any) -> Crawl:
    """The indexable pages that links lead to from `url`, within its host and folder. Iterating does the crawl.

    To publish them use `build(..., crawl=url)`, which refuses a crawl that was cut short.
    """
    return Crawl(url, Options(options, JOB_GROUPS["crawl"]))
