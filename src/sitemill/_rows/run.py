"""What one job shares: options, findings, clock, threads, spill files and HTTP client."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from .._model.limits import MEBIBYTE
from .._model.options import Options
from .._rules import RULES
from .findings import Findings
from .spill import Shelf

if TYPE_CHECKING:
    from .._io.http import Client

T = TypeVar("T")
R = TypeVar("R")

WORKERS = min(4, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
_BYTES_IN_FLIGHT = 40 * MEBIBYTE
ROUTINE_REPAIRS = frozenset(name for name, rule in RULES.items() if rule.outcome == "normalise")


class Run(ExitStack):
    def __init__(self, options: Options, findings: Findings | None = None) -> None:
        super().__init__()
        self.options = options
        self.findings = findings or Findings(ignored=ROUTINE_REPAIRS, excluding=True)
        self.now = (options.now or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0)
        self.notes: list[str] = []
        self.gaps: list[str] = []  # Why the input is incomplete, if it is.
        self.shelf = Shelf(options.spill_dir)
        self.callback(self.shelf.close)
        self.pool = ThreadPoolExecutor(WORKERS, "sitemill")
        self.callback(self.pool.shutdown, cancel_futures=True)

    @cached_property
    def client(self) -> "Client":
        from .._io.http import Client  # Slow to import, and most jobs need no network.

        client = Client(self.options.header, self.options.timeout, self.options.connections)
        self.callback(client.close)
        return client

    def progress(self, stage: str, done: int, total: int | None = None) -> None:
        if self.options.progress:
            self.options.progress(stage, done, total)

    def map(self, work: Callable[[T], R], items: Iterable[T], size: Callable[[T], int] = lambda _: 0) -> Iterator[R]:
        """Results in order, with few enough in flight to bound memory. Items that may be large need their `size`."""
        running: deque[Future[R]] = deque()
        sizes: deque[int] = deque()
        try:
            for item in items:
                sizes.append(size(item))
                running.append(self.pool.submit(work, item))
                del item
                while len(running) > WORKERS or (len(running) > 1 and sum(sizes) > _BYTES_IN_FLIGHT):
                    sizes.popleft()
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                if not future.cancel():
                    future.exception()  # Wait, so that no worker outlives the folder that it writes in.
