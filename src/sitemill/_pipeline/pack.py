"""Where files end: at the limit on URLs, on bytes or on news, whichever comes first."""

import bisect
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from .._formats.format import Format
from .._model import limits
from .._model.errors import OptionError
from .._model.extensions import EXTENSIONS, NEWS
from .._model.options import Options
from .._rows.batch import stacked
from .parts import Part

_LONGEST_DATE = "2000-01-01T00:00:00.000000000+00:00"
_LEAST_BYTES = 200


def clamped_bytes(options: Options) -> int:
    if options.max_bytes < _LEAST_BYTES:
        raise OptionError(f"--max-bytes counts bytes, and no sitemap fits in {options.max_bytes}")
    return min(options.max_bytes, limits.MAX_BYTES)


class Span(NamedTuple):
    """The rows of one file, within a frame."""

    start: int
    end: int
    first_byte: int
    last_byte: int
    extensions: tuple[str, ...]


class Room:
    """How many bytes of entries fit in one of a part's files."""

    def __init__(self, chosen: Format, part: Part) -> None:
        self.max_urls = part.max_urls
        self._format = chosen
        self._facts = part.facts(part.naming.file_name(10**8))._replace(newest=_LONGEST_DATE)
        self._known: dict[tuple[str, ...], int] = {}

    def bytes(self, extensions: tuple[str, ...]) -> int:
        if extensions not in self._known:
            frame = self._format.head(self._facts._replace(extensions=extensions)) + self._format.tail
            self._known[extensions] = clamped_bytes(self._format.options) - len(frame.encode())
        return self._known[extensions]


class Ruler:
    """Running totals of rendered rows, so that measuring any stretch of them costs a few look-ups."""

    def __init__(self, rows: pl.DataFrame) -> None:
        def running(values: pl.Series) -> pl.Series:
            return pl.concat([pl.Series([0]), values.fill_null(0).cast(pl.Int64).cum_sum()], rechunk=False)

        self._bytes = running(rows["size"])
        self._uses = {each.name: running(rows[each.name].cast(pl.UInt8)) for each in EXTENSIONS if each.name in rows}

    def span(self, start: int, end: int) -> Span:
        used = tuple(name for name, count in self._uses.items() if count[end] > count[start])
        return Span(start, end, self._bytes[start], self._bytes[end], used)

    def fitting(self, start: int, stop: int, room: Room) -> Span:
        """The longest stretch from `start` that one file holds."""

        def overflows(end: int) -> bool:
            span, news = self.span(start, end), self._uses.get(NEWS.name)
            too_much_news = news is not None and news[end] - news[start] > limits.MAX_NEWS
            return too_much_news or span.last_byte - span.first_byte > room.bytes(span.extensions)

        end = min(stop, start + room.max_urls)
        if overflows(end):
            end = bisect.bisect(range(end), False, start + 1, key=overflows) - 1
        return self.span(start, end)


def packed(frames: Iterable[pl.DataFrame], room: Room) -> Iterator[tuple[pl.DataFrame, list[Span]]]:
    """A stream of rendered rows as frames that each hold whole files."""
    waiting: list[pl.DataFrame] = []
    count = size = 0
    for frame in itertools.chain(frames, [None]):
        if frame is not None:
            waiting.append(frame)
            count, size = count + frame.height, size + int(frame["size"].sum())
        if count and (frame is None or count > room.max_urls or size > room.bytes(())):
            rows = stacked(waiting)
            ruler = Ruler(rows)
            spans = [ruler.fitting(0, count, room)]
            while spans[-1].end < count:
                assert spans[-1].end > spans[-1].start, "rendering leaves out what no file holds"
                spans.append(ruler.fitting(spans[-1].end, count, room))
            if frame is not None:  # The last file may yet grow.
                rest = spans.pop()
                waiting, count, size = [rows.slice(rest.start)], count - rest.start, rest.last_byte - rest.first_byte
            if spans:
                yield rows.head(spans[-1].end), spans
