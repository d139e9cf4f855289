"""From sources to a spool of clean, distinct rows."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from .._clean.rows import Cleaner, report_unmatched_filters
from .._formats.items import with_markup
from .._model.options import Options
from .._rows.batch import Task, mask_at, optional
from .._rows.run import Run
from .._sources.document import Reading
from .._sources.reader import Reader
from .duplicates import Duplicates, Overlaps
from .groups import link_groups
from .spool import Spool, Stored
from .tally import Tally
from .unfit import UnfitPages

if TYPE_CHECKING:
    from .._io.robots import Robots


@dataclass(eq=False)
class Supply:
    """A source with its options: a named section, or all that a job reads."""

    name: str
    source: Any
    options: Options


class Intake:
    def __init__(self, run: Run, job: str, robots: "Robots | None" = None) -> None:
        self.run, self.spool, self.tally = run, Spool(run), Tally(run)
        self.supplies: list[Supply] = []
        self.supply_of_batch: list[Supply] = []
        self.first_loc: str | None = None
        self.inputs: list[str] = []
        self.read_by_source: dict[int, int] = {}
        self.overlaps: Overlaps | None = None
        self._job, self._robots = job, robots
        self._duplicates = Duplicates(self.spool, self.tally, run.options.dedupe == "slash")
        self._unfit = UnfitPages(self.spool, self.tally)
        self._cleaners: dict[Supply, Cleaner] = {}
        self._input_of_source: dict[int, int] = {}

    def take(self, supplies: list[Supply]) -> None:
        self.supplies = supplies
        # News first: an article that another section lists too belongs in the news file while it is news.
        for supply in sorted(supplies, key=lambda supply: not supply.options.news):
            self._read(supply)
        report_unmatched_filters(self.run, self._cleaners.values())
        if self.spool.has("unsettled"):
            self.spool.defer(self._with_settled_dates)
        self._unfit.resolve()
        if self.run.options.verify:
            self._verify()
        if self._job == "merge":
            sources = range(len(self.run.findings.sources))
            self.overlaps = Overlaps([self._input_of_source.get(source, 0) for source in sources])
        self._duplicates.resolve(self.overlaps)
        if self.spool.has("group"):
            link_groups(self.spool, [supply.name for supply in self.supply_of_batch], self.run.options.x_default)

    def _read(self, supply: Supply) -> None:
        building = self._job == "build"
        reader = Reader(Reading(self.run, supply.options), static_sites=building)
        cleaner = Cleaner(self.run, supply.options, expire_news=building, robots=self._robots)
        self._cleaners[supply] = cleaner
        for counts, first, skipped, prepared in self.run.map(
            partial(self._clean, cleaner), reader.tasks(supply.source)
        ):
            for source, count in counts:
                self.read_by_source[source] = self.read_by_source.get(source, 0) + count
                self.tally.read += count
            self._unfit.add(skipped)
            if prepared:
                self.first_loc = self.first_loc or first
                self._duplicates.add(prepared)
                self.supply_of_batch.append(supply)
            reader.progress(self.tally.read)
        cleaner.finish()
        self.inputs += reader.inputs
        self._input_of_source |= {document.source: document.input for document in reader.documents}

    def _clean(
        self, cleaner: Cleaner, task: Task
    ) -> tuple[list[Any], str | None, pl.DataFrame | None, tuple[Stored, pl.Series] | None]:
        batch = task()
        if not batch.rows.height:
            return [], None, None, None
        sources = batch.rows["source"]
        counts = [(sources[0], len(sources))] if sources.min() == sources.max() else sources.value_counts().rows()
        cleaned = cleaner.clean(batch)
        self.tally.leave_out(cleaned.skipped)
        rows = with_markup(cleaned)
        if cleaner.options.news:
            rows = self._fresh_articles(rows, cleaned.articles)
        if not rows.height:
            return counts, None, cleaned.skipped, None
        return counts, rows["loc"][0], cleaned.skipped, self._duplicates.prepare(rows, cleaned.typed_escapes)

    def _fresh_articles(self, rows: pl.DataFrame, articles: pl.Series | None) -> pl.DataFrame:
        is_article = mask_at(pl.Series(articles, dtype=pl.UInt32), rows.height)
        rows = self.tally.without(rows.with_columns(optional(rows, "news")), ~is_article, "news-missing")
        return self.tally.without(rows, rows["news"].is_null(), "news-expired")

    def _with_settled_dates(self, number: int, rows: pl.DataFrame) -> pl.DataFrame:
        if "unsettled" not in rows.columns:
            return rows
        return self._cleaners[self.supply_of_batch[number]].settle_dates(rows)

    def _verify(self) -> None:
        """Before dedupe, as the first spelling of a page may be the one that redirects."""
        from .verify import Verifier

        verifier, spool = Verifier(self.run), self.spool
        spool.settle("Reading")
        for number in range(len(spool.batches)):
            rows = spool.stored(number).drop("at")
            marked = rows.hstack(verifier.unfit(rows))
            self.tally.leave_out(marked.drop_nulls("skip"))
            spool.batches[number] = spool.store(rows.filter(marked["skip"].is_null()))
