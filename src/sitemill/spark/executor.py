"""What runs on the executors: the pipeline's own steps, each over one partition.

A task has no effect but its output. Its counts, findings and finished files are rows of that output, in the `message`
column, so Spark keeps those of one attempt only. An accumulator would count a retried task twice.
"""

import itertools
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from .._clean.rows import Cleaner
from .._clean.urls import origins_of, page_keys
from .._formats.choice import format_for
from .._formats.index import Child
from .._formats.items import with_markup
from .._model.errors import SitemillError
from .._model.options import Options
from .._model.report import Finding
from .._pipeline.duplicates import Duplicates
from .._pipeline.groups import link_groups
from .._pipeline.intake import Intake, Supply
from .._pipeline.pack import Room, packed
from .._pipeline.parts import Part, Parts
from .._pipeline.render import Renderer
from .._pipeline.staging import contents, packed_for
from .._pipeline.tally import Tally
from .._rows.batch import BATCH_ROWS, optional, places, stacked
from .._rows.run import Run
from .._sources.layout import Layout
from .._sources.tables import Frame

Frames = Iterator[pl.DataFrame]

MESSAGE = "message"
_BATCH_BYTES = 32 << 20


class Evidence(NamedTuple):
    """What a `Cleaner` learns that only counts once the whole input has been seen."""

    date_orders: set[str]
    paths_with_base: set[bool]
    unmatched_filters: set[str]


class SharingCleaner(Cleaner):
    def evidence(self) -> Evidence:
        return Evidence(self._orders[0], self._paths_with_base, self.filters.unmatched)

    def learn(self, evidence: Evidence) -> None:
        self._orders[0] |= evidence.date_orders
        self._paths_with_base |= evidence.paths_with_base
        self.filters.unmatched &= evidence.unmatched_filters


@dataclass
class Account:
    """A task's last message."""

    partition: int = 0
    read: int = 0
    skipped: int = 0
    duplicates: int = 0
    bad: int = 0
    findings: list[Finding] = field(default_factory=list)
    failure: SitemillError | None = None
    columns: set[str] = field(default_factory=set)  # Those with a value in the output.
    evidence: Evidence | None = None
    first_loc: str | None = None
    origins: dict[str, None] = field(default_factory=dict)
    urls_by_part: Counter[str] = field(default_factory=Counter)
    bytes_by_part: Counter[str] = field(default_factory=Counter)


class File(NamedTuple):
    """Finished but for its number, which only the driver can know."""

    part: str
    child: Child
    unpacked_bytes: int
    content: bytes


class Job(NamedTuple):
    """What the driver tells every task."""

    options: dict[str, Any]
    lists_rejects: bool
    first_loc: str | None = None
    evidence: Evidence | None = None


class _Rejects(Tally):
    """Keeps the rows that are left out, for the driver to count and list."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.waiting: list[tuple[pl.DataFrame, str | None]] = []

    def leave_out(self, rows: pl.DataFrame | None, rule: str | None = None) -> None:
        if rows is not None and rows.height:
            kept = rows.select("source", "line", "loc", optional(rows, "detail"), optional(rows, "skip"))
            self.waiting.append((kept, rule))


class Worker:
    """Each public method is a step from one partition's rows to new rows or to files."""

    def __init__(self, run: Run, job: Job) -> None:
        self.account, self.intake = Account(), Intake(run, "build")
        self._run, self._options, self._job = run, run.options, job
        self._supply = Supply("", None, run.options)
        self._format = format_for(run.options)
        self._parts = Parts(run.options, self._format, [self._supply])
        self.intake.first_loc, self.intake.supply_of_batch = job.first_loc, [self._supply]
        if job.lists_rejects:
            self.intake.tally = _Rejects(run)

    def clean(self, frames: Frames) -> Frames:
        cleaner, account = SharingCleaner(self._run, self._options, expire_news=True), self.account
        for frame in frames:
            where = places(0, range(account.read + 1, account.read + frame.height + 1))
            account.read += frame.height
            cleaned = cleaner.clean(Layout(frame.columns, self._options).batch(Frame(frame), where))
            self.intake.tally.leave_out(cleaned.skipped)
            rows = with_markup(cleaned)
            if rows.height:
                account.first_loc = account.first_loc or rows["loc"][0]
                if self._options.by_host:
                    account.origins |= dict.fromkeys(origins_of(rows["loc"]).unique(maintain_order=True))
            yield rows.with_columns(page_keys(rows["loc"], self._options.dedupe == "slash"))
        account.evidence = cleaner.evidence()

    def settle_dates(self, frames: Frames) -> Frames:
        assert self._job.evidence
        cleaner = SharingCleaner(self._run, self._options)
        cleaner.learn(self._job.evidence)
        return (cleaner.settle_dates(rows.with_columns(optional(rows, "lastmod"))) for rows in frames)

    def dedupe(self, frames: Frames) -> Frames:
        """The partition holds every copy of its pages, in order."""
        duplicates = Duplicates(self.intake.spool, self.intake.tally, self._options.dedupe == "slash")
        for rows in frames:
            duplicates.add(duplicates.prepare(rows))
        duplicates.resolve()
        return self.intake.spool.map(lambda _, rows: rows, "")

    def link(self, frames: Frames) -> Frames:
        """The partition holds every member of its groups, in order."""
        spool = self.intake.spool
        spool.batches.extend(map(spool.store, frames))
        link_groups(spool, [""] * len(spool.batches), self._options.x_default)
        return spool.map(lambda _, rows: rows, "")

    def render(self, frames: Frames) -> Frames:
        """`rank` counts the rows of each part within the partition."""
        render, account = Renderer(self.intake, self._format, self._parts), self.account
        for frame in frames:
            for (key,), rows in render(0, frame.with_row_index("at")).partition_by("part", as_dict=True).items():
                yield rows.with_row_index("rank", account.urls_by_part[key])
                account.urls_by_part[key] += rows.height
                account.bytes_by_part[key] += int(rows["size"].sum())

    def pack(self, frames: Frames) -> Iterator[File]:
        """The partition is sorted by part and then by place."""
        pieces = (rows for frame in frames for rows in frame.partition_by("part"))
        for key, own in itertools.groupby(pieces, lambda rows: rows["part"][0]):
            part = part_at(self._parts, self._supply, key)
            name = part.naming.file_name(1)
            for rows, spans in packed(own, Room(self._format, part)):
                for child, content in contents(self._format, part, rows, [(span, 0, name) for span in spans]):
                    yield File(key, child, sum(map(len, content)), b"".join(packed_for(name, content)))


def part_at(parts: Parts, supply: Supply, key: str) -> Part:
    return parts.get_or_add(supply, *key.split("/"))


def run_step(
    step: Callable[[Worker, Frames], Iterator[Any]], job: Job, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The function for `mapInArrow`."""
    from pyspark import TaskContext

    task = TaskContext.get()
    assert task
    partition = pl.lit(task.partitionId(), pl.Int64).alias("partition")

    def as_arrow(rows: pl.DataFrame) -> Any:
        rows = rows.with_columns(partition)
        table = rows.select(name for name in schema.names if name in rows.columns).to_arrow()
        columns = [table[name] if name in rows.columns else pa.nulls(rows.height) for name in schema.names]
        return pa.table(columns, schema.names).cast(schema).to_batches()

    def told(message: Any) -> Any:
        return as_arrow(pl.DataFrame({MESSAGE: [pickle.dumps(message)]}))

    with Run(Options(job.options)) as run:
        run.findings.source("pages")
        worker = Worker(run, job)
        account, tally = worker.account, worker.intake.tally
        waiting = tally.waiting if isinstance(tally, _Rejects) else []
        frames = _frames(batches)
        try:
            for made in itertools.chain(step(worker, frames if step is Worker.clean else map(_placed, frames)), [None]):
                if isinstance(made, File):
                    yield from told(made)
                elif made is not None and made.height:
                    account.columns.update(column.name for column in made if column.null_count() < made.height)
                    yield from as_arrow(made)
                while waiting:
                    yield from told(waiting.pop())
        except SitemillError as error:  # No retry would help, and the user should get it as it is.
            account.failure = error
        account.skipped, account.duplicates, account.bad = tally.skipped, tally.duplicates, tally.bad
        account.partition, account.findings = task.partitionId(), run.findings.listed()
        yield from told(account)


def _frames(batches: Iterable[pa.RecordBatch]) -> Frames:
    """Spark's batches are small, and each of ours has a fixed cost."""
    held: list[pl.DataFrame] = []
    rows = size = 0
    for batch in batches:
        held.append(pl.DataFrame(batch))
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= BATCH_ROWS or size >= _BATCH_BYTES:
            yield stacked(held).rechunk()
            held, rows, size = [], 0, 0
    if rows:
        yield stacked(held).rechunk()


def _placed(rows: pl.DataFrame) -> pl.DataFrame:
    """Spark has no unsigned numbers."""
    return rows.with_columns(pl.col("^line$|^size$").cast(pl.UInt32), source=pl.lit(0, pl.UInt32))
