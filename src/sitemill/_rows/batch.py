"""The schema of rows in flight.

Every frame of rows has `source` (a number that `Findings` gave out), `line` and `loc`. Any other column is there only
if the source has it, and every value is text:

- `lastmod`, `changefreq`, `priority`, `extra`, `title`, `group`, `lang`: as on `Page`.
- `section`: the value that `section_by` asked for.
- `skip` and `detail`: the rule for which the source itself leaves the row out, and what it saw.
- `canonical`: the page's canonical address, according to a crawler's export.

Raw extensions travel beside the rows, one frame per kind, with `at` for the position of their row. Cleaning turns them
into columns of XML named `alternates`, `images`, `videos` and `news`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

BATCH_ROWS = 50_000
TASK_BYTES = 2 << 20
LIST_SEPARATOR = "\n"  # Between a video's tags.


@dataclass
class Batch:
    rows: pl.DataFrame
    items: dict[str, pl.DataFrame] = field(default_factory=dict)

    def take(self, positions: pl.Series) -> "Batch":
        """The rows at these positions, with their extensions."""
        items = {}
        if self.items:
            moved = positions.clear(self.rows.height).scatter(positions, pl.int_range(len(positions), eager=True))
            for name, frame in self.items.items():
                kept = frame.with_columns(at=moved.gather(frame["at"])).drop_nulls("at")
                items[name] = kept if kept["at"].is_sorted() else kept.sort("at", maintain_order=True)
        return Batch(self.rows[positions], items)

    def filter(self, mask: pl.Series) -> "Batch":
        return self.take(mask.arg_true()) if self.items else Batch(self.rows.filter(mask))


class Part(NamedTuple):
    """A stretch of one input that can be parsed on its own."""

    text: Any
    source: int
    line: int
    context: Any = None


class Task(NamedTuple):
    """A source cuts its input in order, which is cheap. Calling a task does the costly parsing, on any thread."""

    parse: Callable[[list[Part]], Batch]
    parts: list[Part]
    size: int = TASK_BYTES

    def __call__(self) -> Batch:
        return self.parse(self.parts)


def ready(batch: Batch) -> Task:
    return Task(lambda _: batch, [])


def coalesced(tasks: Iterable[Task]) -> Iterator[Task]:
    """Join small tasks of one kind, as every batch has a fixed cost that thousands of tiny files would multiply."""
    held: Task | None = None
    for task in tasks:
        if held and held.parse == task.parse:
            held.parts.extend(task.parts)
            task = held._replace(size=held.size + task.size)
        elif held:
            yield held
        held = task if task.size < TASK_BYTES else None
        if not held:
            yield task
    if held:
        yield held


def places(source: int, lines: range | list[int]) -> pl.DataFrame:
    """The `source` and `line` columns."""
    if isinstance(lines, range):
        numbers = pl.int_range(lines.start, lines.stop, dtype=pl.UInt32, eager=True)
    else:
        numbers = pl.Series(lines, dtype=pl.UInt32)
    return pl.DataFrame({"source": pl.repeat(source, len(lines), dtype=pl.UInt32, eager=True), "line": numbers})


def left_out(source: int, rule: str, texts: dict[int, str]) -> Batch:
    """Rows that could not be read, by line."""
    locs = pl.Series([text[:500] for text in texts.values()], dtype=pl.String)
    return Batch(places(source, list(texts)).with_columns(loc=locs, skip=pl.lit(rule)))


def as_text(data: list[bytes]) -> pl.Series:
    """Bytes that are not UTF-8 become U+FFFD, which cleaning reports."""
    try:
        return pl.Series(data, dtype=pl.Binary).cast(pl.String)
    except pl.exceptions.PolarsError:
        return pl.Series([piece.decode(errors="replace") for piece in data])


def split_parts(parts: list[Part], separator: str) -> pl.DataFrame:
    """The `text` between separators, with the number of its `part`, and that part's `source` and first `line`."""
    # As a regex it is found twice as fast.
    pieces = pl.lit(as_text([part.text for part in parts])).str.split(separator, literal=False)
    numbers = {"part": range(len(parts)), "source": [p.source for p in parts], "line": [p.line for p in parts]}
    return pl.DataFrame(numbers, dict.fromkeys(numbers, pl.UInt32)).with_columns(text=pieces).explode("text")


def since_part_start(count: pl.Expr) -> pl.Expr:
    """A running count that starts again at each `part`."""
    return count - pl.when(pl.col("part").ne_missing(pl.col("part").shift(1))).then(count).forward_fill()


def numbered_lines(parts: list[Part]) -> pl.DataFrame:
    """`source`, `line` and `text`."""
    offset = since_part_start(pl.int_range(pl.len(), dtype=pl.UInt32))
    return split_parts(parts, "\n").select("source", pl.col("line") + offset, "text")


def joined(batches: list[Batch], order: tuple[str, ...] = ("source", "line")) -> Batch:
    """One batch, sorted by these columns."""
    batches = [batch for batch in batches if batch.rows.height] or batches[:1]
    if len(batches) == 1:
        return batches[0]
    items: dict[str, list[pl.DataFrame]] = {}
    offset = 0
    for batch in batches:
        for name, frame in batch.items.items():
            items.setdefault(name, []).append(frame.with_columns(pl.col("at") + offset))
        offset += batch.rows.height
    whole = Batch(stacked([batch.rows for batch in batches]), {name: stacked(parts) for name, parts in items.items()})
    return whole.take(whole.rows.select(pl.arg_sort_by(order, maintain_order=True)).to_series())


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Frames one below the other, whichever optional columns each has."""
    if len(frames) == 1:
        return frames[0]
    alike = all(frame.columns == frames[0].columns and frame.dtypes == frames[0].dtypes for frame in frames)
    return pl.concat(frames, how="vertical" if alike else "diagonal_relaxed")  # The first is several times faster.


def mask_at(positions: pl.Series, length: int) -> pl.Series:
    return pl.repeat(False, length, eager=True).scatter(positions, True)


def optional(rows: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(name) if name in rows.columns else pl.lit(None, pl.String).alias(name)


def has_values(rows: pl.DataFrame, name: str) -> bool:
    return name in rows.columns and rows[name].null_count() < rows.height
