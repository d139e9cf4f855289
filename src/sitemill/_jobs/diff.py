"""What changed between two sitemaps, by exact address."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

import polars as pl

from .._formats.items import joined_per_row
from .._model.errors import RefusedError
from .._model.extensions import CORE_FIELDS, EXTENSIONS
from .._model.options import JOB_GROUPS, Options
from .._model.report import Report
from .._rows.batch import BATCH_ROWS, Batch, optional
from .._rows.run import Run
from .._rows.spill import Buckets, Shelf, Ticket, by_key
from .._sources.listing import Listing
from .read import save_report

CHANGES = ("added", "changed", "removed")
_COMPARED = (*CORE_FIELDS[1:], *(extension.name for extension in EXTENSIONS), "extra")
_SORTED_ROWS = 4 * BATCH_ROWS  # Changes are put back in input order this many at a time.


class Diff:
    """The counts, and the changes themselves, which wait in a temporary file until `close`."""

    def __init__(self, report: Report, counts: Counter[str], shelf: Shelf, changes: Buckets) -> None:
        self.added, self.changed, self.removed = (counts[change] for change in CHANGES)
        self.unchanged = counts["unchanged"]
        self.report = report
        self._shelf, self._changes = shelf, changes

    def frames(self) -> Iterator[pl.DataFrame]:
        """`change` and `loc`: the removed URLs in their old order, then the others in their new order."""
        for number in range(self.report.read // _SORTED_ROWS + 1):
            if (rows := self._changes.get(number)) is not None:
                yield rows.sort("order").select("change", "loc")

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)

    def close(self) -> None:
        self._shelf.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _item_states(batch: Batch) -> Iterator[pl.Series]:
    for extension in EXTENSIONS:
        items = batch.items.get(extension.name, pl.DataFrame())
        fields = [f"\1{f.name}=" + pl.col(f.name) for f in extension.columns if f.name in items.columns]
        if fields and items.height:
            state = pl.concat_str(*fields, pl.lit("\2"), ignore_nulls=True)
            yield joined_per_row(items["at"], items.select(state).to_series(), batch.rows.height).alias(extension.name)


def _states(batch: Batch) -> pl.DataFrame:
    """Each address once, with all that is said about it as one text."""
    rows = batch.rows.with_columns(_item_states(batch))
    state = pl.concat_str([optional(rows, name).fill_null("").str.strip_chars() for name in _COMPARED], separator="\0")
    # Without its empty end, a state with just a date is short enough to be stored in line.
    states = rows.select("loc", state=state.str.strip_chars_end("\0"))
    return states if states["loc"].hash().n_unique() == states.height else _firsts(states)


def _firsts(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("loc").is_first_distinct())


def _compared(rows: pl.DataFrame, old_rows: int) -> pl.DataFrame:
    is_old = pl.col("order") < old_rows
    both = _firsts(rows.filter(~is_old)).join(
        _firsts(rows.filter(is_old)), on="loc", how="full", coalesce=True, suffix="_old"
    )
    change = (
        pl.when(pl.col("order_old").is_null())
        .then(pl.lit("added"))
        .when(pl.col("order").is_null())
        .then(pl.lit("removed"))
        .when(pl.col("state") != pl.col("state_old"))
        .then(pl.lit("changed"))
        .otherwise(pl.lit("unchanged"))
    )
    return both.select("loc", change=change, order=pl.coalesce("order", "order_old"))


def _compare(run: Run, listing: Listing, sides: tuple[Any, Any], changes: Buckets) -> Counter[str]:
    pages, rows_before, count = by_key(run.shelf, "loc"), 0, 0
    for side in sides:
        rows_before = count
        for rows in listing.rendered(side, _states):
            pages.add(rows.with_columns(order=pl.int_range(count, count + rows.height, dtype=pl.Int64)))
            count += rows.height
        if run.gaps:  # The pages of a missing file would pass for added or removed.
            raise RefusedError(f"nothing was compared, as an input is incomplete ({run.gaps[0]})", listing.report())

    def compare(group: list[Ticket]) -> pl.DataFrame:
        return _compared(run.shelf.gather(group), rows_before)

    counts: Counter[str] = Counter()
    groups = pages.groups()
    for done, rows in enumerate(run.map(compare, groups), 1):
        counts.update(dict(rows["change"].value_counts().iter_rows()))
        changes.add(rows.filter(pl.col("change") != "unchanged"))
        run.progress("Comparing", done, len(groups))
    return counts


def diff(old: Any, new: Any, **options: Any) -> Diff:
    """The URLs added, changed and removed between two files, folders or sites.

    Addresses and values are compared as they were written. Of a URL that is listed twice, the first entry counts.
    """
    settings = Options(options, JOB_GROUPS["diff"])
    shelf = Shelf(settings.spill_dir)
    changes = Buckets(shelf, pl.col("order") // _SORTED_ROWS)
    try:
        with Run(settings) as run:
            listing = Listing(run)
            counts = _compare(run, listing, (old, new), changes)
        report = listing.report()
        distinct = counts.total() + counts["changed"] + counts["unchanged"]  # These stand on both sides.
        report.written, report.duplicates = distinct, report.written - distinct
        report.changes = {change: counts[change] for change in CHANGES}
        save_report(report, settings)
    except BaseException:
        shelf.close()
        raise
    return Diff(report, counts, shelf, changes)
