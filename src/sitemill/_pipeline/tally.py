"""The account of every row: read, skipped or duplicate."""

import threading
from pathlib import Path

import polars as pl

from .._clean.column import Column
from .._formats.tables import csv_lines
from .._io.folder import replace_file
from .._model.report import Report
from .._model.text import SECRETS, SIGN_OF_A_SECRET
from .._rows.batch import BATCH_ROWS, optional
from .._rows.run import Run
from .._rows.spill import Buckets
from .._rules import RULES

DUPLICATE = "loc-duplicate"
_HEADER = b"source,line,loc,outcome,reason,detail\n"


class Tally:
    """Safe to call from several threads."""

    def __init__(self, run: Run) -> None:
        self.read = self.skipped = self.duplicates = self.bad = 0
        self._run = run
        self._lock = threading.Lock()
        stretch = pl.col("source").cast(pl.UInt64) * 2**32 + pl.col("line").fill_null(0) // BATCH_ROWS
        self._rejects = Buckets(run.shelf, stretch) if run.options.rejects else None

    def leave_out(self, rows: pl.DataFrame | None, rule: str | None = None) -> None:
        """Count rows as left out for this rule, or else each for the one in its `skip` column."""
        if rows is None or not rows.height:
            return
        rows = rows.select("source", "line", "loc", optional(rows, "detail"), skip=pl.lit(rule) if rule else "skip")
        for name in [rule] if rule else rows["skip"].unique().to_list():
            part = rows if rule else rows.filter(skip=name)
            shown = part["loc"]
            if name != DUPLICATE and part["detail"].null_count() < part.height:
                with_detail = pl.concat_str("loc", "(" + pl.col("detail") + ")", separator=" ", ignore_nulls=True)
                shown = part.select(with_detail).to_series()
            self._run.findings.add_rows(name, part, shown)
            with self._lock:
                self.duplicates += part.height * (name == DUPLICATE)
                self.skipped += part.height * (name != DUPLICATE)
                self.bad += part.height * (RULES[name].outcome == "skip")
        if self._rejects:
            self._rejects.add(rows)

    def without(self, rows: pl.DataFrame, unwanted: pl.Series, rule: str) -> pl.DataFrame:
        if not unwanted.any():
            return rows
        self.leave_out(rows.filter(unwanted), rule)
        return rows.filter(~unwanted)

    def report(self) -> Report:
        """The counts alone. Every row that was not left out is written."""
        return Report(self.read, self.read - self.duplicates - self.skipped, self.duplicates, self.skipped)

    def write_rejects(self) -> None:
        if not (self._rejects and self._run.options.rejects):
            return
        names = pl.Series(self._run.findings.sources, dtype=pl.String)

        columns = {
            "source": pl.lit(names).gather(pl.col("source")),
            "line": pl.col("line").replace(0, None),
            "loc": pl.col("loc"),
            "outcome": pl.when(pl.col("skip") == DUPLICATE).then(pl.lit("duplicate")).otherwise(pl.lit("skipped")),
            "reason": pl.col("skip"),
            "detail": pl.col("detail"),
        }

        def lines(rows: pl.DataFrame) -> bytes:
            rows = rows.sort("source", "line", "skip", "loc")
            rows = rows.with_columns(_redacted(rows["loc"]), _redacted(rows["detail"]))
            return csv_lines(rows.select(**columns), header=False)

        with replace_file(Path(self._run.options.rejects), public=False) as file:
            file.write(_HEADER)
            file.writelines(self._run.map(lambda group: lines(self._run.shelf.gather(group)), self._rejects.groups()))


def _redacted(texts: pl.Series) -> pl.Series:
    column = Column(texts)
    for suspects in column.where(column.has(SIGN_OF_A_SECRET)):
        for pattern, mask in SECRETS.items():
            suspects.replace(pattern, "${1}" + mask)
    return column.values
