"""Files made from rendered rows, and set aside until all of them are ready."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from isal import isal_zlib

from .._clean.dates import newest
from .._formats.format import Format
from .._formats.index import Child
from .._formats.markup import text_of
from .._formats.tables import text_lines
from .._io.streams import GZIP_WINDOW
from .._model.errors import PublishError
from .pack import Span
from .parts import Part

Pieces = list[bytes | memoryview]
_PIECE_BYTES = 2 << 20


@dataclass(eq=False)
class Staged:
    child: Child  # Its `lastmod` is the newest date in the file.
    bytes: int
    path: Path | None  # None if it need not be written.


def digest_of(pieces: Pieces) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def packed_for(name: str, pieces: Pieces) -> Pieces:
    if not name.endswith(".gz"):
        return pieces
    packer = isal_zlib.compressobj(wbits=GZIP_WINDOW)
    return [*map(packer.compress, pieces), packer.flush()]


def locs_of(entries: pl.Series) -> pl.Series:
    """Of entries that are all XML or all lines of text."""
    is_text = str(entries.first()).startswith("http")
    return (entries if is_text else text_of(entries, "loc").fill_null("")).alias("loc")


class _Body:
    """The text of many entries. It is made in pieces, as a file of 50 MB would otherwise be in memory three times."""

    def __init__(self, rows: pl.DataFrame) -> None:
        step = max(1, rows.height * _PIECE_BYTES // max(1, int(rows["size"].sum())))
        self._pieces = [memoryview(text_lines(rows["entry"].slice(at, step))) for at in range(0, rows.height, step)]

    def of(self, span: Span) -> Iterator[memoryview]:
        start = 0
        for piece in self._pieces:
            if start < span.last_byte and start + len(piece) > span.first_byte:
                yield piece[max(0, span.first_byte - start) : span.last_byte - start]
            start += len(piece)


def contents(
    chosen: Format, part: Part, rows: pl.DataFrame, files: list[tuple[Span, int, str]]
) -> Iterable[tuple[Child, Pieces]]:
    """Each file, given by its span, number and name, as its record and its bytes."""
    body, dates, tail = _Body(rows), rows["lastmod"], chosen.tail.encode()
    days_only = dates.str.len_bytes().max() in (None, 10)
    firsts = locs_of(rows["entry"].gather([span.start for span, _, _ in files if span.end > span.start])).to_list()
    for (span, number, name), first in itertools.zip_longest(files, firsts):
        own = dates.slice(span.start, span.end - span.start)
        latest = (str(own.max() or "") or None) if days_only else newest(own)
        facts = part.facts(name)._replace(extensions=span.extensions, newest=latest)
        pieces: Pieces = [chosen.head(facts).encode(), *body.of(span), tail]
        child = Child(facts.url, latest, name, part.section, number, len(own), digest_of(pieces), part.rolling)
        child.first = first or ""
        yield child, pieces


class Stage:
    """With no folder, as in a dry run, nothing is written."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._numbers = itertools.count()

    def write(self, name: str, pieces: Pieces) -> Path | None:
        if self._folder is None:
            return None
        path = self._folder / str(next(self._numbers))
        try:
            with path.open("wb") as file:
                file.writelines(packed_for(name, pieces))
        except OSError as error:
            raise PublishError(f"cannot write {name}: {error.strerror}; nothing was published") from None
        return path
