"""Finding what a search engine would find in a sitemap, before it does."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from .._clean.rows import Cleaner
from .._io.store import HTTP_URL
from .._model.options import JOB_GROUPS, Options, Sources
from .._model.report import Report
from .._pipeline.duplicates import Duplicates
from .._pipeline.spool import Spool, Stored
from .._pipeline.tally import Tally
from .._rows.batch import Batch, Task, has_values
from .._rows.findings import Findings
from .._rows.run import Run
from .._rules import find_rule
from .._sources.document import Document, Reading
from .._sources.reader import Reader, inputs_of
from .check_census import Census, Counts, count
from .check_files import Files
from .check_links import ReturnLinks, links_in
from .read import save_report

if TYPE_CHECKING:
    from .check_live import LiveCheck

SAMPLES = 20


def check(source: Any, *, crawl: bool = False, fetch_children: bool = False, **options: Any) -> Report:
    """Apply every rule to a file, a folder, a sitemap's URL or a site. What is wrong is in the report's `findings`.

    With `live`, the listed pages are fetched too. With `crawl`, the site's own links are compared with the sitemap.
    A local index's children that lie elsewhere are fetched only with one of these, or with `fetch_children`.
    """
    settings = Options(options, JOB_GROUPS["check"])
    ignored = [find_rule(name.strip()).name for names in settings.ignore for name in names.split(",")]
    with Run(settings, Findings(SAMPLES, ignored)) as run:
        report = _Check(run, crawl).report(source, fetch_children)
    save_report(report, settings)
    return report


class _Checked(NamedTuple):
    """What the main thread still needs of a batch."""

    counts: Counts
    for_duplicates: tuple[Stored, pl.Series] | None
    links: pl.DataFrame | None
    for_live: Batch | None


class _Check:
    def __init__(self, run: Run, crawl: bool) -> None:
        self._run = run
        self._documents: list[Document] = []
        self._cleaner = Cleaner(run, run.options, audit=True)
        self._spool, self._tally, self._census = Spool(run), Tally(run), Census()
        self._files = Files(run, self._cleaner)
        self._duplicates = Duplicates(self._spool, self._tally, ignore_slash=True)
        self._links = ReturnLinks(self._spool)
        self._live: LiveCheck | None = None
        if crawl or run.options.live or run.options.sample:
            from . import check_live  # It needs the network, which is slow to import.

            self._live = check_live.LiveCheck(run, self._documents, crawl)

    def report(self, source: Any, fetch_children: bool) -> Report:
        run, tally, inputs = self._run, self._tally, inputs_of(source)
        remote = [each for each in inputs if isinstance(each, str) and HTTP_URL.match(each)]
        local = [each for each in inputs if not (isinstance(each, str) and each in remote)]
        self._read(remote, offline=False)  # First, so that a local index may lead to a host that was typed.
        self._read(local, offline=not (self._live or fetch_children))
        self._links.resolve()
        if self._duplicates.resolve():
            for _ in self._spool.map(lambda *_: None, "Finding duplicates"):  # The pass in which they are reported.
                pass

        report = tally.report()
        report.indexes, report.files = self._files.judge(self._documents, self._census.files)
        report.sections, report.months = self._census.sections(), self._census.months()
        if self._live:
            self._live.finish(report)
        report.findings, report.notes = run.findings.listed(), run.notes
        report.complete = not run.gaps and not any(document.truncated for document in self._documents)
        return report

    def _read(self, inputs: list[Any], offline: bool) -> None:
        reader = Reader(Reading(self._run, self._run.options, audit=True), offline=offline)

        def tasks() -> Iterator[Task]:
            for task in reader.tasks(Sources(inputs)):
                self._files.learn(reader.documents)
                yield task

        for checked in self._run.map(self._check, tasks()):
            if checked:
                self._tally.read += checked.counts.rows
                self._census.add(checked.counts)
                self._links.add(checked.links)
                if checked.for_duplicates:
                    self._duplicates.add(checked.for_duplicates)
                if self._live and checked.for_live:
                    self._live.add(checked.for_live)
            reader.progress(self._tally.read)
        self._documents += reader.documents

    def _check(self, task: Task) -> _Checked | None:
        batch = task()
        if not batch.rows.height:
            return None
        rows = batch.rows.drop("extra", "title", strict=False)
        if has_values(rows, "lastmod") and self._files.is_feed(rows["source"][0]):
            rows = rows.with_columns(self._without_rss_form(rows["lastmod"]))
        cleaned = self._cleaner.clean(Batch(rows, batch.items))
        self._tally.leave_out(cleaned.skipped)
        valid = cleaned.rows.select("source", "line", "loc").drop_nulls("loc")
        self._files.check_scope(valid)
        return _Checked(
            count(cleaned.rows, valid, batch.items.get("news")),
            self._duplicates.prepare(valid, cleaned.typed_escapes) if valid.height else None,
            links_in(cleaned) if self._run.findings.wants(ReturnLinks.rule) else None,
            cleaned if self._live else None,
        )

    def _without_rss_form(self, dates: pl.Series) -> pl.Series:
        """In a feed, an RFC 822 date is no fault."""
        respelled = self._cleaner.dates.dates(dates).values.fill_null(dates)
        return respelled.zip_with(dates.str.contains("[0-9] [A-Za-z]{3} [0-9]"), dates).alias("lastmod")
