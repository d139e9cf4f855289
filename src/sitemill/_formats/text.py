"""The text sitemap: one URL to a line."""

import polars as pl

from .format import FileFacts, Format


class Text(Format):
    suffix = ".txt"
    carries = frozenset(["loc"])

    def entries(self, rows: pl.DataFrame) -> pl.Series:
        return rows["loc"]

    def head(self, facts: FileFacts) -> str:
        return ""
