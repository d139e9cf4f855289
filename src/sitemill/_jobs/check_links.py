"""hreflang links that are not returned, across any number of files."""

import polars as pl

from .._clean.urls import page_keys
from .._pipeline.spool import Spool
from .._rows.batch import Batch, has_values, stacked
from .._rows.spill import Buckets, Ticket, by_key

_PAGE, _TARGET = pl.col("page"), pl.col("target")


def _hashes(locs: pl.Series) -> pl.Series:
    """Hashes stand for addresses here, which keeps a set with a hundred million links small."""
    return page_keys(locs, ignore_slash=False).hash()


def links_in(cleaned: Batch) -> pl.DataFrame | None:
    """From any thread. A link and the link that returns it have one `pair`."""
    links = cleaned.items.get("alternates")
    if links is None or not has_values(links, "hreflang"):
        return None
    rows = cleaned.rows
    links = links.filter(links["hreflang"].is_not_null() & rows["loc"].is_not_null().gather(links["at"]))
    ends = rows.select("source", "line", page=_hashes(rows["loc"]))[links["at"]].with_columns(
        target=_hashes(links["href"]),
        # A default may be one page for a whole site, which cannot link back to all.
        needs_return=~links["hreflang"].str.contains("^[xX]-"),
    )
    ends = ends.filter(_PAGE != _TARGET)
    return ends.select(pl.exclude("page"), pair=_PAGE ^ _TARGET, upward=_PAGE < _TARGET)


class ReturnLinks:
    """A link is judged only if the set lists its target: another site's sitemap may hold the other half."""

    rule = "hreflang-no-return-link"

    def __init__(self, spool: Spool) -> None:
        self._spool, self._run = spool, spool.run
        self._links = by_key(self._run.shelf, "pair")

    def add(self, links: pl.DataFrame | None) -> None:
        self._links.add(links)

    def resolve(self) -> None:
        targets = by_key(self._run.shelf, "target")
        unreturned = 0
        for links in self._run.map(self._unreturned, self._links.groups()):
            targets.add(links)
            unreturned += links.height
        if unreturned:
            self._add_pages(targets)
            for links in self._run.map(self._with_listed_target, targets.groups()):
                self._run.findings.add_rows(self.rule, links, links["loc"] + " does not link back")

    def _unreturned(self, group: list[Ticket]) -> pl.DataFrame:
        links = self._run.shelf.gather(group)
        up, down = (links.filter(upward=way) for way in (True, False))
        lonely = stacked([up.join(down, on="pair", how="anti"), down.join(up, on="pair", how="anti")])
        return lonely.filter("needs_return").select("source", "line", "target").unique()

    def _add_pages(self, targets: Buckets) -> None:
        def pages(_: int, rows: pl.DataFrame) -> pl.DataFrame:
            return rows.select("loc", target=_hashes(rows["loc"])).unique("target")

        for found in self._spool.map(pages, "Following hreflang links", keep=True):
            targets.add(found)

    def _with_listed_target(self, group: list[Ticket]) -> pl.DataFrame:
        empty = pl.DataFrame(schema={"source": pl.UInt32, "line": pl.UInt32, "loc": pl.String})
        rows = stacked([self._run.shelf.gather(group), empty])
        pages = rows.drop_nulls("loc").select("target", "loc").unique("target")
        return rows.drop_nulls("source").drop("loc").join(pages, on="target")
