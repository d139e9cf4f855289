"""Standard error: messages and the progress bar. Data goes to standard output."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from .._model.options import Progress
from .._model.text import printable

_QUIET_SECONDS = 0.7  # A short job needs no bar, nor the time that it takes to load one.


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress | None]:
    started = time.monotonic()
    bar: Any = None
    stages: dict[tuple[str, bool], Any] = {}

    def show(stage: str, done: int, total: int | None) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - started < _QUIET_SECONDS:
                return
            from rich import console, progress

            columns = (*progress.Progress.get_default_columns(), progress.TextColumn("{task.fields[count]}"))
            bar = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )
            bar.start()
        key = (stage, total is None)
        if key not in stages:
            while stages:
                bar.remove_task(stages.popitem()[1])
            stages[key] = bar.add_task(stage, total=total, count="")
        bar.update(stages[key], completed=done, total=total, count="" if total else f"{done:,}")

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if bar is not None:
            bar.stop()
