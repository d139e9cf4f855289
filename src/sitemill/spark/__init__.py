"""Sitemaps from a Spark DataFrame, for inputs that one machine cannot take."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._model.errors import OptionError, require
from .._model.options import Options
from .._model.report import Report

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

__all__ = ["build"]

_OPTIONS = (
    *("loc_column", "lastmod_column", "column", "template", "Addresses", "Filters", "Dates", "Files", "Set"),
    *("section_by", "by_host", "max_skipped", "allow_shrink", "previous", "rejects", "strict", "dry_run", "Run"),
)


def build(
    dataframe: "DataFrame",
    out: str | os.PathLike[str],
    *,
    order_by: "str | Column | Sequence[str | Column] | None" = None,
    **options: Any,
) -> Report:
    """As `sitemill.build`, with the work done on the executors. Only the driver touches the folder or bucket `out`.

    `order_by` decides the order of the pages, and so which of several duplicates is first. By default it is the
    DataFrame's own order.
    """
    require("pyspark", "spark", "Building on Spark")
    from .._jobs.read import save_report
    from .._jobs.writing import writing_run
    from .._pipeline.sets import open_store
    from .driver import ClusterMill

    settings = Options(options, _OPTIONS)
    if not hasattr(dataframe, "mapInArrow"):
        raise OptionError(f"sitemill.spark.build takes a Spark DataFrame, not {type(dataframe).__name__}")
    if settings.format not in ("xml", "txt"):
        raise OptionError("a feed holds only the newest pages; select those and give them to sitemill.build")
    if order_by is not None:
        dataframe = dataframe.orderBy(list(order_by) if isinstance(order_by, list | tuple) else [order_by])  # type: ignore[list-item]
    with writing_run(settings) as run:
        report = ClusterMill(run, dataframe, open_store(out, run)).produce([])
    save_report(report, settings)
    return report
