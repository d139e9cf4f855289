"""The cleaned rows of a job, kept in order between the passes over them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import polars as pl

from .._rows.run import Run
from .._rows.spill import Buckets, Ticket

R = TypeVar("R")
Step = Callable[[int, pl.DataFrame], pl.DataFrame]  # From a batch's number and rows to its new rows.


class Stored(NamedTuple):
    ticket: Ticket | None  # None once the last pass has read it.
    rows: int
    columns: list[str]


class Spool:
    """A row is known by its batch's number and by `at`, its position in that batch as stored."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.batches: list[Stored] = []
        self._deferred: list[Step] = []

    def store(self, rows: pl.DataFrame) -> Stored:
        """From any thread. The result is then appended to `batches`, in order."""
        return Stored(self.run.shelf.put(rows), rows.height, rows.columns)

    def has(self, column: str) -> bool:
        return any(column in batch.columns for batch in self.batches)

    def stored(self, number: int) -> pl.DataFrame:
        """A batch without the deferred steps."""
        ticket = self.batches[number].ticket
        assert ticket
        return self.run.shelf.get(ticket).with_row_index("at")

    def defer(self, step: Step) -> None:
        """Have the next `map` take this step, which saves a pass."""
        self._deferred.append(step)

    def map(self, work: Callable[[int, pl.DataFrame], R], stage: str, keep: bool = False) -> Iterator[R]:
        """Each batch through the deferred steps and then `work`, on the pool. This frees it, unless told to `keep`."""
        steps, self._deferred = self._deferred, []

        def through(number: int) -> R:
            rows = self.stored(number)
            if not keep:
                self.batches[number] = self.batches[number]._replace(ticket=None)
            for step in steps:
                rows = step(number, rows)
            return work(number, rows)

        for done, result in enumerate(self.run.map(through, range(len(self.batches))), 1):
            self.run.progress(stage, done, len(self.batches))
            yield result

    def settle(self, stage: str) -> None:
        """Take the deferred steps and store the result."""
        if self._deferred:
            self.batches = list(self.map(lambda _, rows: self.store(rows.drop("at")), stage))

    def by_batch(self) -> Buckets:
        """Buckets that carry what a group-by found back to the rows' batches."""
        return Buckets(self.run.shelf, pl.col("batch"))


def numbered(rows: pl.DataFrame, number: int) -> pl.DataFrame:
    return rows.with_columns(batch=pl.lit(number, pl.UInt32))
