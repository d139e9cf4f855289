"""Entries as they were written, less those that cannot be given out as an address."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import polars as pl

from .._model.report import Report
from .._rows.batch import Batch, Task, has_values, optional
from .._rows.run import Run
from .document import Document, Reading
from .reader import Reader
from .xml_plain import PlainBatch

R = TypeVar("R")

_LOC = pl.col("loc")
_DAMAGED = r"[\p{Cc}\x{fffd}]"


def listable(batch: Batch, run: Run) -> Batch:
    if isinstance(batch, PlainBatch):
        return batch
    rows = batch.rows.with_columns(_LOC.str.strip_chars().fill_null(""))
    batch = Batch(rows, batch.items)
    if not has_values(rows, "skip") and not rows.select(((_LOC == "") | _LOC.str.contains(_DAMAGED)).any()).item():
        return batch
    rows = rows.with_columns(
        skip=pl.coalesce(
            optional(rows, "skip"),
            pl.when(_LOC == "").then(pl.lit("loc-missing")),
            pl.when(_LOC.str.contains("\ufffd", literal=True)).then(pl.lit("loc-bad-encoding")),
            pl.when(_LOC.str.contains(_DAMAGED)).then(pl.lit("loc-control-character")),
        )
    )
    for (rule,), left_out in rows.drop_nulls("skip").group_by("skip"):
        run.findings.add_rows(str(rule), left_out)
    return batch.filter(rows["skip"].is_null())


class Listing:
    """Reads sources in one run, and keeps the account of their rows."""

    def __init__(self, run: Run, follow: bool = True) -> None:
        self.run = run
        self._follow = follow
        self._readers: list[Reader] = []
        self._read = self._listed = 0

    @property
    def documents(self) -> list[Document]:
        return [document for reader in self._readers for document in reader.documents]

    @property
    def children(self) -> pl.DataFrame:
        """`loc`, `lastmod` and `sitemap` of what the indexes list."""
        rows = [(child.loc, child.lastmod, index.name) for index in self.documents for child in index.children]
        listed = pl.DataFrame(rows, dict.fromkeys(("loc", "lastmod", "sitemap"), pl.String), orient="row")
        return listed.filter((_LOC != "") & ~_LOC.str.contains(_DAMAGED))

    def rendered(self, source: Any, render: Callable[[Batch], R], locs_only: bool = False) -> Iterator[R]:
        """What `render` makes of each batch that has rows. It runs on the threads that parse."""
        reading = Reading(self.run, self.run.options, exact_lines=False, locs_only=locs_only)
        reader = Reader(reading, follow=self._follow)
        self._readers.append(reader)

        def work(task: Task) -> tuple[int, int, list[R]]:
            batch = task()
            kept = listable(batch, self.run)
            return batch.rows.height, kept.rows.height, [render(kept)] if kept.rows.height else []

        for read, listed, results in self.run.map(work, reader.tasks(source)):
            self._read += read
            self._listed += listed
            reader.progress(self._read)
            yield from results

    def report(self) -> Report:
        return Report(
            read=self._read,
            written=self._listed,
            skipped=self._read - self._listed,
            findings=self.run.findings.listed(),
            notes=self.run.notes,
            complete=not self.run.gaps and not any(document.truncated for document in self.documents),
        )
