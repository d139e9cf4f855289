"""The driver's side: Spark's shuffles between the steps, the one account, and the one commit."""

import itertools
import math
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import MapType

from .._clean.rows import report_unmatched_filters
from .._formats.index import Child
from .._io.store import Store
from .._model.errors import RefusedError
from .._model.extensions import EXTENSIONS
from .._model.limits import MEBIBYTE
from .._pipeline.changes import Changes
from .._pipeline.duplicates import FILLED
from .._pipeline.intake import Intake, Supply
from .._pipeline.mill import Mill
from .._pipeline.parts import clamped_urls, host_folder
from .._pipeline.staging import Stage, Staged
from .._rows.run import Run
from .._sources.layout import Layout
from .executor import MESSAGE, Account, File, Frames, Job, SharingCleaner, Worker, part_at, run_step

_MOST_ROWS = 2**32 - 1  # Row numbers have 32 bits.
_TASK_ROWS = 1_000_000
_TASK_BYTES = 48 * MEBIBYTE  # Of files. The driver holds one task's files at a time.
_OF_THE_DRIVER = ("progress", "rejects", "spill_dir")
_CLEAN = ("line", "loc", "key", "section", "unsettled", *FILLED)
_KINDS = tuple(extension.name for extension in EXTENSIONS)
_TYPES = {"long": pa.int64(), "string": pa.string(), "boolean": pa.bool_(), "binary": pa.binary()}

Step = Callable[[Worker, Frames], Iterator[Any]]


class ClusterIntake(Intake):
    """From a DataFrame to finished files, which wait on the executors' disks."""

    files: DataFrame

    def take(self, supplies: list[Supply]) -> None:
        self.supplies = supplies
        options, pages = self.run.options, supplies[0].source
        self.origins: dict[str, None] = {}
        self.run.findings.source("pages")
        shared = {name: value for name, value in options.given.items() if name not in _OF_THE_DRIVER}
        self._told = Job(shared | {"now": self.run.now}, bool(options.rejects))
        rows, present, partitions = self._cleaned(pages)
        tasks = max(math.ceil(self.tally.read / _TASK_ROWS), min(partitions, 8, self.tally.read), 1)
        columns = [name for name in _CLEAN if name in present | {"line", "loc", "key", "lastmod"}]
        if "unsettled" in columns:
            kept = [name for name in columns if name != "unsettled"]
            rows, columns = self._step(Worker.settle_dates, rows.select(columns), kept, "Reading dates")[0], kept
        rows = rows.select(columns).repartition(tasks, "key").drop("key").sortWithinPartitions("line")
        rows, _ = self._step(Worker.dedupe, rows, rows.columns, "Finding duplicates")
        if "group" in columns:
            rows = rows.repartition(tasks, sql.coalesce("group", "loc")).sortWithinPartitions("line")
            linked = [*dict.fromkeys([*rows.columns, "alternates"])]
            rows, _ = self._step(Worker.link, rows.drop("partition"), linked, "Grouping translations")
        stretch = (sql.col("line") - 1) / (self.tally.read // tasks + 1)
        rows = rows.repartitionById(tasks, stretch.cast("int")).drop("partition").sortWithinPartitions("line")
        kinds = [name for name in _KINDS if name in rows.columns and options.format == "xml"]
        rendered = ["part", "rank", "loc", "entry", "size", "lastmod", *kinds]
        rows, accounts = self._step(Worker.render, rows, rendered, "Writing")
        self.files = self._cached(Worker.pack, self._by_file(rows, accounts).select(rendered), [])
        self.files.count()

    def _cleaned(self, pages: DataFrame) -> tuple[DataFrame, set[str], int]:
        """The rows, with `line` counted through the whole input; the columns in use; and how many partitions."""
        Layout(pages.columns, self.run.options)  # A mistake is refused before any job starts.
        cleaner = SharingCleaner(self.run, self.run.options)
        maps = [field.name for field in pages.schema if isinstance(field.dataType, MapType)]
        pages = pages.withColumns({name: sql.to_json(sql.col(f"`{name}`")) for name in maps}) if maps else pages
        rows, accounts = self._step(Worker.clean, pages, _CLEAN, "Reading")
        for account in accounts:
            assert account.evidence
            cleaner.learn(account.evidence)
            self.first_loc = self.first_loc or account.first_loc
            self.origins |= account.origins
        cleaner.finish()
        report_unmatched_filters(self.run, [cleaner])
        self._told = self._told._replace(first_loc=self.first_loc, evidence=cleaner.evidence())
        read = Counter({account.partition: account.read for account in accounts})  # An empty one may tell nothing.
        starts = sql.lit([0, *itertools.accumulate(read[number] for number in range(max(read, default=0)))])
        rows = rows.withColumn("line", sql.col("line") + sql.get(starts, sql.col("partition").cast("int")))
        return rows, set().union(*(account.columns for account in accounts)), len(accounts)

    def _cached(self, step: Step, rows: DataFrame, columns: Iterable[str]) -> DataFrame:
        def kind(name: str) -> str:
            is_flag = name in _KINDS and step is Worker.render
            return "boolean" if is_flag else "long" if name in ("line", "rank", "size") else "string"

        kinds = {name: kind(name) for name in columns} | {"partition": "long", MESSAGE: "binary"}
        schema = pa.schema({name: _TYPES[kind] for name, kind in kinds.items()})
        work = partial(run_step, step, self._told, schema)
        made = rows.mapInArrow(work, ", ".join(f"`{name}` {kind}" for name, kind in kinds.items()))
        self.run.callback(made.persist(StorageLevel.DISK_ONLY).unpersist)
        return made

    def _step(self, step: Step, rows: DataFrame, columns: Iterable[str], stage: str) -> tuple[DataFrame, list[Account]]:
        """Run a step and enter what its tasks tell. Returns its rows, and each partition's account."""
        self.run.progress(stage, self.tally.read)
        made = self._cached(step, rows, columns)
        messages = made.where(sql.col(MESSAGE).isNotNull()).select(MESSAGE)
        if self._told.lists_rejects:  # They may be too many to hold, so they are made at once and fetched in turn.
            messages.count()
        accounts = []
        for (message,) in messages.toLocalIterator(True) if self._told.lists_rejects else messages.collect():
            # Until all is cleaned, a task knows a row's number only within its partition.
            start = self.tally.read if step is Worker.clean else 0
            if isinstance(told := pickle.loads(message), Account):
                self._enter(told, start)
                accounts.append(told)
            else:
                self.tally.leave_out(told[0].with_columns(pl.col("line") + start), told[1])
        return made.where(sql.col(MESSAGE).isNull()).drop(MESSAGE), accounts

    def _enter(self, account: Account, start: int) -> None:
        tally, findings = self.tally, self.run.findings
        if account.failure:
            raise account.failure
        tally.read += account.read
        tally.skipped += account.skipped
        tally.duplicates += account.duplicates
        tally.bad += account.bad
        if tally.read > _MOST_ROWS:
            raise RefusedError(f"one build takes at most {_MOST_ROWS:,} rows")
        for finding in account.findings:
            for sample in finding.samples:
                findings.add(finding.rule, 0, start + (sample.line or 0), sample.value)
            findings.counts[finding.rule] += finding.count - len(finding.samples)

    def _by_file(self, rows: DataFrame, accounts: list[Account]) -> DataFrame:
        """The rows cut into tasks that each hold a whole number of full files, or several small parts."""
        max_urls, plan, task, used = clamped_urls(self.run.options), [], 0, 0
        for key in sorted({key for account in accounts for key in account.urls_by_part}):
            urls = sum(account.urls_by_part[key] for account in accounts)
            size = sum(account.bytes_by_part[key] for account in accounts)
            each = max(1, _TASK_BYTES * urls // size)
            each -= each % max_urls if each > max_urls else 0
            if used and used + size > _TASK_BYTES:
                task, used = task + 1, 0
            start = 0
            for account in accounts:
                if key in account.urls_by_part:
                    plan.append((key, account.partition, start, each, task))
                    start += account.urls_by_part[key]
            task, used = task + (urls - 1) // each, used + size
        names = {"part": pa.string()} | dict.fromkeys(("partition", "start", "each", "task"), pa.int64())
        table = pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in plan], pa.schema(names))
        rows = rows.join(sql.broadcast(rows.sparkSession.createDataFrame(table)), ["part", "partition"])
        place: Column = sql.col("start") + sql.col("rank")
        own_task = (sql.col("task") + sql.floor(place / sql.col("each"))).cast("int")
        return rows.repartitionById(task + 1, own_task).sortWithinPartitions("part", place)


class ClusterMill(Mill):
    intake: ClusterIntake

    def __init__(self, run: Run, pages: DataFrame, store: Store) -> None:
        super().__init__(run, "build", [Supply("", pages, run.options)], store)
        self.intake = ClusterIntake(run, "build")

    def _stage(self, stage: Stage, outside: list[Child]) -> None:
        for origin in self.intake.origins:
            self._parts.first_locs.setdefault(host_folder(origin), origin + "/")
        self._open_sets()
        staged: dict[str, list[Staged]] = defaultdict(list)
        for (message,) in self.intake.files.select(MESSAGE).toLocalIterator(True):
            if isinstance(file := pickle.loads(message), File):
                staged[file.part].append(self._staged(stage, file, len(staged[file.part]) + 1))
                self._run.progress("Fetching files", sum(map(len, staged.values())))
            elif file.failure:
                raise file.failure
        # The old files are not read, so losses are judged by the counts in the index.
        self._judge_and_plan(stage, staged, self._previous(), Changes(self._run), outside)

    def _staged(self, stage: Stage, file: File, number: int) -> Staged:
        part = part_at(self._parts, self._supplies[0], file.part)
        name = part.naming.file_name(number)
        child = replace(file.child, name=name, number=number, url=part.facts(name).url)
        path = stage.write(name.removesuffix(".gz"), [file.content])  # It is packed already.
        return Staged(child, file.unpacked_bytes, path)
