"""Columns of text through the cleaner, with no source or output around it."""

from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from sitemill._clean.rows import Cleaner
from sitemill._model.options import Options
from sitemill._rows.batch import Batch, places
from sitemill._rows.run import Run

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)


class Outcome(NamedTuple):
    values: list  # For each row its value, or the rule for which the row was skipped.
    findings: dict


def cleaned(name, values, **given):
    options = Options({"now": NOW, **given})
    with Run(options) as run:
        cleaner = Cleaner(run, options)
        rows = places(run.findings.source("rows"), range(len(values))).with_columns(loc=pl.lit("https://example.com/a"))
        batch = cleaner.clean(Batch(rows.with_columns(pl.Series(name, values, pl.String))))
        rows = cleaner.settle_dates(batch.rows) if "unsettled" in batch.rows.columns else batch.rows
        cleaner.finish()
        results = dict(rows.select("line", name).rows())
        if batch.skipped is not None:
            results |= dict(batch.skipped.select("line", "skip").rows())
        return Outcome([results[line] for line in range(len(values))], dict(run.findings.counts))
