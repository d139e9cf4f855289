"""One batch from raw text to values that may be written. `build` keeps the values; `check` keeps the findings."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from .._model.errors import OptionError
from .._model.extensions import CORE_FIELDS, EXTENSIONS
from .._model.limits import NEWS_DAYS
from .._model.options import Options
from .._rows.batch import Batch, has_values, optional
from .._rows.run import Run
from .column import Column, mapped
from .dates import AMBIGUOUS, DAY_FIRST, DOTTED, MONTH_FIRST, DateReader, instants
from .extensions import ItemCleaner, clean_extra
from .languages import clean_hreflang
from .policy import Filters, rewrite
from .urls import Addresses, Base, clean_urls, note_suspicious, page_keys, parse_base
from .values import CHANGE_FREQUENCIES, clean_code, clean_number, clean_text, trimmed

if TYPE_CHECKING:
    from .._io.robots import Robots


@dataclass
class Cleaned(Batch):
    skipped: pl.DataFrame | None = None
    """Rows left out: `source`, `line`, `loc` as given, `skip`, `detail`, and `address` if it is a valid one."""
    articles: pl.Series | None = None
    """The positions of the rows that had a valid news block, however old."""
    typed_escapes: bool = True
    """False if every escape in the addresses is of our own making, and so in one spelling."""


class Cleaner:
    """Safe to call from several threads. With `audit`, bad rows stay, with a null `loc`, and are checked further."""

    def __init__(
        self,
        run: Run,
        options: Options,
        *,
        audit: bool = False,
        expire_news: bool = False,
        robots: "Robots | None" = None,
    ) -> None:
        self.options = options
        self.base = parse_base(options.base_url) if options.base_url else None
        from_root = self.base and options.paths == "from-root"
        self._start = Base(self.base.origin, "") if self.base and from_root else self.base
        self.filters = Filters(options, self.base)
        self.dates = DateReader(options, run.now)
        self._items = ItemCleaner(options, self._start, self.dates, audit)
        self._findings = run.findings
        self._audit = audit
        self._news_since = run.now - timedelta(days=NEWS_DAYS) if expire_news or audit else None
        self._robots = robots
        self._robots_suspects = robots.suspects() if robots else None
        self._orders: dict[int, set[str]] = defaultdict(set)  # What each source's dates show about their order.
        self._paths_with_base: set[bool] = set()

    def clean(self, batch: Batch) -> Cleaned:
        rows = batch.rows
        locs, address, reasons = self._clean_locs(rows)
        skipped = None
        if reasons is not None:
            left_out = reasons.is_not_null()
            told = rows.select("source", "line", "loc", optional(rows, "detail"), skip=reasons, address=address)
            skipped = told.filter(left_out)
        columns = [locs.values.alias("loc")]
        if self.options.trailing_slash != "keep" or self.options.sort_query or self.options.drop_params:
            columns.append(address.alias("address"))
        batch = Batch(rows.with_columns(columns).drop("skip", "detail", "canonical", strict=False), batch.items)
        if reasons is not None and not self._audit:
            batch = batch.filter(~left_out)
        rows = self._clean_fields(batch.rows)
        found = partial(self._found, rows)
        items = {
            extension.name: self._items.clean(extension, batch.items[extension.name], rows["loc"], found)
            for extension in EXTENSIONS
            if extension.name in batch.items
        }
        articles = items["news"]["at"] if "news" in items else None
        if self._news_since and "news" in items and items["news"].height:
            items["news"] = self._without_old_news(items["news"], rows)
        items = {name: frame for name, frame in items.items() if frame.height}
        return Cleaned(rows, items, skipped, articles, locs.typed_escapes)

    def _found(self, rows: pl.DataFrame, rule: str, positions: pl.Series, values: pl.Series) -> None:
        if len(positions) and self._findings.wants(rule):
            self._findings.add_rows(rule, rows.select("source", "line")[positions], values)

    def _tell(self, rows: pl.DataFrame, name: str, marks: list[tuple[str, pl.Series]]) -> None:
        for rule, positions in marks:
            if self._findings.wants(rule):
                self._found(rows, rule, positions, rows[name].gather(positions))

    def _clean_locs(self, rows: pl.DataFrame) -> tuple[Addresses, pl.Series, pl.Series | None]:
        """The addresses to write, the addresses before any rewriting, and why rows are left out, if any are."""
        raw = rows["loc"].fill_null("")
        if self.base and self.base.path and not self.options.paths:
            paths = raw.filter(raw.str.contains(r"^\s*/(?:[^/]|$)")).str.strip_chars()
            self._paths_with_base.update((paths + "/").str.starts_with(self.base.path + "/").unique())
        scope = None if self.options.by_host else self.base
        column = clean_urls(raw, self._start, scope, self.options.fragments, partial(rewrite, options=self.options))
        address = column.before_policy
        self.filters.apply(column)
        if self._robots and self._robots_suspects:
            blocks = self._robots.blocks
            for part in column.where(column.has(self._robots_suspects)):
                part.reject("page-blocked", mapped(part.values, lambda loc: "yes" if blocks(loc) else None) == "yes")
        if has_values(rows, "canonical"):
            canonical = page_keys(clean_urls(rows["canonical"], self._start).values, False)
            column.reject("page-canonical-elsewhere", canonical != page_keys(address, False))
        reasons = column.reasons() if column.rejected else None
        if has_values(rows, "skip"):
            reasons = rows["skip"] if reasons is None else rows["skip"].fill_null(reasons)
            column.reject("", rows["skip"].is_not_null())
        note_suspicious(column)
        kept = column.values.is_not_null()
        self._tell(
            rows, "loc", [(rule, at.filter(kept.gather(at))) for rule, at in column.noted if self._findings.wants(rule)]
        )
        return column, address, reasons

    def _clean_fields(self, rows: pl.DataFrame) -> pl.DataFrame:
        cleaners: dict[str, Callable[[pl.Series], Column]] = {
            "changefreq": lambda raw: clean_code(raw, CHANGE_FREQUENCIES, "lower", "changefreq-invalid"),
            "priority": lambda raw: clean_number(raw, 0, 1, "priority-invalid"),
            "extra": clean_extra,
            "title": clean_text,
            "lang": clean_hreflang,
            "group": lambda raw: Column(trimmed(raw)),
        }
        cleaned = []
        for name, clean in cleaners.items():
            if has_values(rows, name):
                column = clean(rows[name])
                if self._audit and name in CORE_FIELDS:
                    column.reject_blanks(f"{name}-invalid", rows[name])
                self._tell(rows, name, column.rejected + column.noted)
                cleaned.append(column.values.alias(name))
        if has_values(rows, "lastmod"):
            cleaned += self._clean_lastmods(rows)
        return rows.with_columns(cleaned) if cleaned else rows

    def _clean_lastmods(self, rows: pl.DataFrame) -> list[pl.Series]:
        column = self.dates.lastmods(rows["lastmod"])
        if self._audit:
            column.reject_blanks("lastmod-invalid", rows["lastmod"])
        marks, waiting = [], []
        for rule, positions in column.rejected + column.noted:
            if rule in (DAY_FIRST, MONTH_FIRST):
                for source in rows["source"].gather(positions).unique():
                    self._orders[source].add(rule)
            elif rule in (AMBIGUOUS, DOTTED) and not self._audit:
                waiting.append(positions)
            else:
                marks.append((AMBIGUOUS if rule == DOTTED else rule, positions))
        self._tell(rows, "lastmod", marks)
        cleaned = [column.values.alias("lastmod")]
        if waiting:
            positions = pl.concat(waiting)
            unsettled = rows["lastmod"].clear(rows.height).scatter(positions, rows["lastmod"].gather(positions))
            cleaned.append(unsettled.alias("unsettled"))
        return cleaned

    def settle_dates(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Read the `unsettled` dates, now that their whole column has been seen."""
        lastmods = rows["lastmod"].clone()
        waiting = rows.select("source", "line", "unsettled").with_row_index("at").drop_nulls("unsettled")
        for (source, dotted), part in waiting.group_by(
            "source", pl.col("unsettled").str.contains(r"^\s*\d+\.").alias("dots")
        ):
            shown = self._orders[source] or ({DAY_FIRST} if dotted else set())
            column = self.dates.lastmods(part["unsettled"], next(iter(shown)) if len(shown) == 1 else None)
            marks = [(AMBIGUOUS if rule == DOTTED else rule, at) for rule, at in column.rejected + column.noted]
            self._tell(part, "unsettled", marks)
            lastmods.scatter(part["at"], column.values)
        return rows.drop("unsettled").with_columns(lastmods)

    def _without_old_news(self, news: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        assert self._news_since
        dates = news["publication_date"]
        day_only = dates.str.len_bytes() == 10  # It may have been published at the end of that day.
        old = (dates < str(self._news_since.date())).zip_with(day_only, instants(dates) < self._news_since)
        if not self.options.news:  # There the whole row is left out, and reported then.
            self._found(rows, "news-expired", news["at"].filter(old), dates.filter(old))
        return news.filter(~old)

    def finish(self) -> None:
        """Say what only the whole input shows."""
        if self.base and self._paths_with_base == {True}:
            raise OptionError(
                f"every path already starts with the base path {self.base.path}: give --paths from-root to use it "
                f"once, or --paths below-base for {self.base.url}{self.base.path}/..."
            )


def report_unmatched_filters(run: Run, cleaners: Iterable[Cleaner]) -> None:
    """A pattern that all sections share need match in only one."""
    unmatched = [cleaner.filters.unmatched for cleaner in cleaners]
    shared = {*run.options.include, *run.options.exclude}
    for pattern in sorted(set().union(*unmatched)):
        if pattern not in shared or all(pattern in each for each in unmatched):
            run.findings.add("filter-unmatched", None, None, pattern)
