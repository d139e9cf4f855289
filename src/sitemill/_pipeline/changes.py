"""What a build adds, changes and removes, and the guard against removing too much."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from .._clean.urls import origins_of
from .._formats.tables import json_lines
from .._io.folder import locked_file, replace_file
from .._rows.run import Run
from .._rows.spill import Ticket, by_key
from .previous import Previous

LEAST_GUARDED = 100  # URLs in a section or host. Smaller ones come and go.


class Changes:
    """Entries that left their place and entries that arrived, netted by address, so that a move is no change."""

    def __init__(self, run: Run) -> None:
        self.counts = dict.fromkeys(("added", "changed", "removed"), 0)
        self.removed_by_part: Counter[str] = Counter()
        self.removed_by_origin: Counter[str] = Counter()
        self._run = run
        self._moves = by_key(run.shelf, "loc")
        self._lines: list[Ticket] = []

    def arrived(self, rows: pl.DataFrame) -> None:
        self._moves.add(rows.select("loc", new="entry"))

    def left(self, rows: pl.DataFrame, part: str, rolling: bool) -> None:
        """A page that leaves a news file still exists, so it gets no `part` to be removed from."""
        self._moves.add(rows.select("loc", old="entry", part=pl.lit(None if rolling else part, pl.String)))

    def added(self, rows: pl.DataFrame) -> None:
        """In a first build, where nothing can cancel them."""
        self.counts["added"] += rows.height
        self._keep(rows, pl.lit("added"))

    def net(self) -> None:
        for found in self._run.map(self._net, self._moves.groups()):
            removed = found.filter(change="removed")
            self.removed_by_part.update(dict(removed["part"].value_counts().rows()))
            self.removed_by_origin.update(dict(origins_of(removed["loc"]).value_counts().rows()))
            for change, count in found["change"].value_counts().rows():
                self.counts[change] += count
            self._keep(found, pl.col("change"))

    def _net(self, group: list[Ticket]) -> pl.DataFrame:
        columns = dict.fromkeys(("loc", "old", "new", "part"), pl.String)
        rows = self._run.shelf.gather(group).match_to_schema(pl.Schema(columns), missing_columns="insert")
        pages = rows.group_by("loc").agg(pl.all().first(ignore_nulls=True))
        old, new = pl.col("old"), pl.col("new")
        pages = pages.filter(old.ne_missing(new), new.is_not_null() | pl.col("part").is_not_null())

        def unindented(entry: pl.Expr) -> pl.Expr:
            return entry.str.strip_chars_start().str.replace_all(r">\n +<", "><")

        comparable = old.str.ends_with("</url>") & new.str.ends_with("</url>")  # Else only the format changed.
        change = (
            pl.when(old.is_null())
            .then(pl.lit("added"))
            .when(new.is_null())
            .then(pl.lit("removed"))
            .when(comparable & (unindented(old) != unindented(new)))
            .then(pl.lit("changed"))
        )
        return pages.select("loc", "part", change=change).drop_nulls("change").filter(pl.col("loc") != "").sort("loc")

    def _keep(self, rows: pl.DataFrame, change: pl.Expr) -> None:
        if self._run.options.changes and rows.height:
            self._lines.append(self._run.shelf.put(rows.select(change=change, loc="loc")))

    def append_to(self, path: Path) -> None:
        """After whatever has not been submitted yet, and whole or not at all."""
        with locked_file(path):
            if not self._lines and path.exists():
                return
            with replace_file(path, public=False, locked_by_caller=True) as file:
                if path.is_file() and path.stat().st_size:
                    with path.open("rb") as earlier:
                        shutil.copyfileobj(earlier, file)
                        earlier.seek(-1, os.SEEK_END)
                        file.write(b"" if earlier.read() == b"\n" else b"\n")
                file.writelines(self._run.map(lambda ticket: json_lines(self._run.shelf.get(ticket)), self._lines))


def excessive_losses(previous: Previous, changes: Changes, written: Counter[str], allowed: float) -> Iterator[str]:
    """`written` counts URLs by part. It reveals losses from files that were too damaged to compare."""
    before: Counter[str] = Counter()
    damaged = set()
    for file in previous.files:
        if not file.child.rolling:
            before[file.part] += file.child.urls
            damaged |= set() if file.whole else {file.part}
    lost = {
        part: max(changes.removed_by_part[part], (before[part] - written[part]) * (part in damaged)) for part in before
    }
    candidates = [("the set", sum(lost.values()), before.total())]
    for part, total in before.items():
        host, _, section = part.partition("/")
        if section and total >= LEAST_GUARDED:
            candidates.append((f'section "{section}"' + (host and f" of {host}"), lost[part], total))
    for origin, total in previous.urls_by_origin.items():
        if LEAST_GUARDED <= total < before.total():
            candidates.append((origin, changes.removed_by_origin[origin], total))
    for what, dropped, total in candidates:
        if dropped * 100 > allowed * total:
            yield f"{dropped:,} of the {total:,} URLs of {what} ({dropped / total:.1%})"
