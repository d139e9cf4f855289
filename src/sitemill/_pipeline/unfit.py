"""A page that one input shows unfit stays out, even if another input lists it."""

import polars as pl

from .._clean.urls import page_keys
from .._rows.batch import optional
from .._rows.spill import Ticket, by_key
from .spool import Spool, numbered
from .tally import Tally


class UnfitPages:
    """Compares exact addresses: /a may redirect to /a/, which is fit."""

    def __init__(self, spool: Spool, tally: Tally) -> None:
        self._spool, self._tally = spool, tally
        self._pages = by_key(spool.run.shelf, "key")
        self._any = False

    def add(self, skipped: pl.DataFrame | None) -> None:
        if skipped is None or not skipped["skip"].str.starts_with("page-").any():
            return
        whole_page = ~pl.col("loc").str.contains("#", literal=True)
        shown_unfit = pl.col("skip").str.starts_with("page-") & (pl.col("skip") != "page-unknown")
        rows = skipped.filter(shown_unfit, whole_page, pl.col("address").is_not_null())
        self._pages.add(rows.select("skip", "detail", page_keys(rows["address"], False), witness="source"))
        self._any = True

    def resolve(self) -> None:
        spool = self._spool
        if not self._any or len(spool.run.findings.sources) < 2:
            return
        verdicts = spool.by_batch()
        for keys in spool.run.map(self._keys, range(len(spool.batches))):
            self._pages.add(keys)
        for found in spool.run.map(self._vetoed, self._pages.groups()):
            verdicts.add(found)

        def without_unfit(number: int, rows: pl.DataFrame) -> pl.DataFrame:
            if (found := verdicts.take(number)) is None:
                return rows
            marked = rows.with_columns(_key(rows)).join(found, on=["key", "source"], how="left", maintain_order="left")
            self._tally.leave_out(marked.drop_nulls("skip"))
            return rows.filter(marked["skip"].is_null())

        spool.defer(without_unfit)

    def _keys(self, number: int) -> pl.DataFrame:
        rows = self._spool.stored(number)
        return numbered(rows.select("source", _key(rows)).unique(), number)

    def _vetoed(self, group: list[Ticket]) -> pl.DataFrame | None:
        rows = self._spool.run.shelf.gather(group)
        if not {"witness", "batch"} <= set(rows.columns):
            return None
        unfit = (
            rows.drop_nulls("witness")
            .select("key", "witness", "skip", "detail")
            .unique(["key", "witness"], keep="first")
        )
        found = rows.drop_nulls("batch").select("batch", "key", "source").join(unfit, on="key")
        found = found.filter(pl.col("source") != pl.col("witness")).sort("witness")
        return found.unique(["batch", "key", "source"], keep="first").drop("witness")


def _key(rows: pl.DataFrame) -> pl.Series:
    return page_keys(rows.select(optional(rows, "address").fill_null(pl.col("loc"))).to_series(), False)
