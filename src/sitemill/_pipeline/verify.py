"""`build --verify`: fetch each page, and leave out those that are not canonical, indexable and successful."""

import polars as pl

from .._rows.run import Run
from .._sources.live import PAGES_AT_ONCE, UNKNOWN, Visitor, trust_typed


class Verifier:
    def __init__(self, run: Run) -> None:
        trust_typed(run, run.options.base_url, run.options.public_url)
        self._findings = run.findings
        self._visitor = Visitor(run, "Verifying")

    def unfit(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`skip` and `detail` for each cleaned row, null where the page stays. One whose state is unknown stays."""
        found = [
            (page.url, page.skip, page.detail)
            for locs in rows.select("loc").unique(maintain_order=True).iter_slices(PAGES_AT_ONCE)
            for page in self._visitor.visit(locs["loc"].to_list())
            if page.skip
        ]
        verdicts = pl.DataFrame(found, dict.fromkeys(("loc", "skip", "detail"), pl.String), orient="row")
        judged = rows.select("source", "line", "loc").join(verdicts, on="loc", how="left", maintain_order="left")
        unknown = judged.filter(pl.col("skip") == UNKNOWN)
        self._findings.add_rows(UNKNOWN, unknown, unknown["loc"] + " (" + unknown["detail"] + ")")
        return judged.select(pl.when(pl.col("skip") != UNKNOWN).then(name).alias(name) for name in ("skip", "detail"))
