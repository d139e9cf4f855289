"""Frames kept on disk, and the partitioned group-by-key that bounds every job's memory."""

import io
import os
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import polars as pl

from .._model.errors import OptionError, PublishError
from .._model.limits import MEBIBYTE
from .batch import stacked

T = TypeVar("T")

IN_MEMORY_BYTES = 32 * MEBIBYTE  # A job that shelves no more than this never touches the disk.
GROUP_BYTES = 24 * MEBIBYTE  # What is partitioned at a time.
FILE_BYTES = 16 * MEBIBYTE
HASH_PARTITIONS = 256
_PLAIN_ARROW = pl.CompatLevel.oldest()  # Its strings are smaller, and three times as fast to read back.
_BLOCK_BYTES = 48 * 1024  # Smaller buckets share a block, as each has a fixed cost.
_WORTH_HOLDING = 2 * MEBIBYTE


def _size(rows: pl.DataFrame) -> int:
    """Polars leaves the 16-byte handle of each string out of its estimate."""
    return int(rows.estimated_size()) + 16 * rows.height * rows.dtypes.count(pl.String())


class Ticket(NamedTuple):
    file: "_File | None"
    place: int | bytes | pl.DataFrame  # An offset in the file, or the data itself.
    size: int
    rows: tuple[int, int] | None = None  # The first and their number, if it is for only some of what lies there.


class _File:
    """It has no name, so the system removes it however the process ends; and it goes with its last ticket."""

    def __init__(self, folder: str | None, room: int) -> None:
        self.handle = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        self.room = room
        self.lock = threading.Lock()
        self.close = weakref.finalize(self, self.handle.close)


class Shelf:
    """Each thread appends to a file of its own, which Polars writes to directly: a buffer would double the cost."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._current: dict[int, _File] = {}
        self._closers: list[Callable[[], object]] = []
        self._held = self._spilled = 0
        self._shared_block = lru_cache(1024)(self.get)
        if folder is not None:
            try:
                self._own_file()
            except OSError as error:
                raise OptionError(f"cannot use --spill-dir {folder}: {error.strerror}") from None

    def _own_file(self) -> _File:
        file = self._current.get(thread := threading.get_ident())
        if not file or file.room < 0:
            # Files grow with the job, so that a process need never have very many open.
            file = self._current[thread] = _File(self._folder, max(FILE_BYTES, self._spilled // 24))
            self._closers.append(file.close)
        return file

    def put(self, frame: pl.DataFrame) -> Ticket:
        if self._held < IN_MEMORY_BYTES:
            # A few rows filtered out of a frame would keep all its text in memory, so they are copied.
            size = _size(frame)
            data = frame if size > _WORTH_HOLDING else frame.write_ipc_stream(None).getvalue()
            size = len(data) if isinstance(data, bytes) else size
            self._held += size
            return Ticket(None, data, size)
        try:
            file = self._own_file()
            with file.lock:
                start = file.handle.seek(0, os.SEEK_END)
                frame.write_ipc_stream(file.handle, compat_level=_PLAIN_ARROW)
                size = file.handle.tell() - start
            file.room, self._spilled = file.room - size, self._spilled + size
            return Ticket(file, start, size)
        except (OSError, pl.exceptions.ComputeError) as error:
            where = self._folder or tempfile.gettempdir()
            raise PublishError(f"cannot spill to {where}: {error}; see --spill-dir") from None

    def get(self, ticket: Ticket) -> pl.DataFrame:
        if ticket.rows and not isinstance(ticket.place, pl.DataFrame):
            return self._shared_block(ticket._replace(rows=None)).slice(*ticket.rows)
        if isinstance(ticket.place, pl.DataFrame):
            return ticket.place.slice(*ticket.rows or (0, None))
        if isinstance(ticket.place, bytes):
            return pl.read_ipc_stream(ticket.place)
        assert ticket.file
        with ticket.file.lock:
            ticket.file.handle.seek(ticket.place)
            data = io.BytesIO(ticket.file.handle.read(ticket.size))  # Given bare bytes, Polars would copy them.
        return pl.read_ipc_stream(data)

    def gather(self, held: Sequence[Ticket | pl.DataFrame]) -> pl.DataFrame:
        return stacked([self.get(each) if isinstance(each, Ticket) else each for each in held])

    def close(self) -> None:
        self._shared_block.cache_clear()
        for close in self._closers:
            close()


class Buckets:
    """Rows sorted into numbered buckets. Add from any thread, then read. One thread's rows keep their order."""

    def __init__(self, shelf: Shelf, bucket: pl.Expr) -> None:
        self._shelf = shelf
        self._bucket = bucket.alias("_bucket")
        self._unsorted: list[Ticket | pl.DataFrame] = []
        self._unsorted_bytes = 0
        self._sorted: dict[Any, list[Ticket]] = defaultdict(list)
        self._lock = threading.RLock()

    def add(self, rows: pl.DataFrame | None) -> None:
        if rows is None or not rows.height:
            return
        size = _size(rows)
        held = rows if size > _WORTH_HOLDING else self._shelf.put(rows)
        with self._lock:
            self._unsorted.append(held)
            self._unsorted_bytes += size
            full = self._taken() if self._unsorted_bytes > GROUP_BYTES else []
        self._distribute(full)

    def _taken(self) -> list[Ticket | pl.DataFrame]:
        taken, self._unsorted, self._unsorted_bytes = self._unsorted, [], 0
        return taken

    def _distribute(self, unsorted: list[Ticket | pl.DataFrame]) -> None:
        if unsorted:
            rows = self._shelf.gather(unsorted).with_columns(self._bucket).rechunk()
            tickets = list(self._shelved(rows))
            with self._lock:
                for number, ticket in tickets:
                    self._sorted[number].append(ticket)

    def _shelved(self, rows: pl.DataFrame) -> Iterator[tuple[Any, Ticket]]:
        buckets = rows.select("_bucket").with_row_index().group_by("_bucket").agg("index").sort("_bucket")
        counts = list(zip(buckets["_bucket"].to_list(), buckets["index"].list.len().to_list(), strict=True))
        rows, at = rows.drop("_bucket")[buckets["index"].explode()], 0
        for block in _runs(counts, itemgetter(1), _BLOCK_BYTES * rows.height // _size(rows)):
            ticket, start = self._shelf.put(rows.slice(at, sum(count for _, count in block))), 0
            for number, count in block:
                yield number, ticket._replace(rows=(start, count)) if block[1:] else ticket
                start += count
            at += start

    def _sort(self) -> None:
        with self._lock:
            self._distribute(self._taken())

    def numbers(self) -> list[Any]:
        """Of the buckets that hold rows."""
        self._sort()
        return sorted(self._sorted)

    def get(self, number: int | str) -> pl.DataFrame | None:
        self._sort()
        return self._shelf.gather(self._sorted[number]) if number in self._sorted else None

    def take(self, number: int | str) -> pl.DataFrame | None:
        """Like `get`, for the last time."""
        rows = self.get(number)
        self._sorted.pop(number, None)
        return rows

    def stream(self, number: int | str) -> Iterator[pl.DataFrame]:
        """Take a bucket of any size, in pieces."""
        self._sort()
        runs = list(_runs(self._sorted.pop(number, []), lambda ticket: ticket.size, _WORTH_HOLDING))[::-1]
        while runs:
            yield self._shelf.gather(runs.pop())

    def groups(self) -> list[list[Ticket]]:
        """Take all the rows, as groups of whole buckets that are small enough to `gather`."""
        if not self._sorted:
            tickets = [each if isinstance(each, Ticket) else self._shelf.put(each) for each in self._taken()]
            return [tickets] if tickets else []
        self._sort()
        buckets = [self._sorted.pop(number) for number in sorted(self._sorted)]
        # A join takes several times the size of its rows, and several run at once.
        runs = _runs(buckets, lambda tickets: sum(ticket.size for ticket in tickets), GROUP_BYTES // 4)
        return [[ticket for tickets in run for ticket in tickets] for run in runs]


def _runs(items: list[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Neighbours together, up to a size. A larger item stands alone."""
    run: list[T] = []
    room = most
    for item in items:
        if (needed := size(item)) > room and run:
            yield run
            run, room = [], most
        run.append(item)
        room -= needed
    if run:
        yield run


def by_key(shelf: Shelf, key: str) -> Buckets:
    """Buckets in which all the rows with one value of `key` lie together."""
    return Buckets(shelf, pl.col(key).hash() % HASH_PARTITIONS)
