"""The entries of the previous set, shelved in lots of whole files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from .._clean.urls import origins_of
from .._formats.index import Child
from .._formats.urlset import Urlset
from .._model.limits import MEBIBYTE
from .._rows.batch import as_text
from .._rows.run import Run
from .._rows.spill import Ticket
from .naming import is_text_name
from .parts import part_key
from .published import Published
from .staging import digest_of, locs_of

_LOT_BYTES = 2 * MEBIBYTE  # Small files are handled together, as each step has a fixed cost.
_ENTRY_END = b"</url>\n"


@dataclass(eq=False)
class OldFile:
    child: Child
    host: str
    origin: Published
    whole: bool = False

    @property
    def part(self) -> str:
        return part_key(self.host, self.child.section)

    @property
    def separator(self) -> bytes:
        return b"\n" if is_text_name(self.child.name) else _ENTRY_END


@dataclass(eq=False)
class Lot:
    """Consecutive files of one part. An entry's `slot` is its position in the lot."""

    files: list[OldFile] = field(default_factory=list)
    bodies: list[bytes] = field(default_factory=list)
    ticket: Ticket | None = None  # Of the entries.


class Previous:
    def __init__(self, run: Run, sets: dict[str, Published]) -> None:
        self._run = run
        self.files = [OldFile(child, host, each) for host, each in sets.items() for child in each.children]
        self.lots: list[Lot] = []
        self.urls_by_origin: Counter[str] = Counter()
        self.recalled: dict[OldFile, Ticket] = {}  # Contents that are known without a download.

    def read(self) -> Iterator[pl.DataFrame]:
        """Shelve every entry, and give each one's `hash`, `lot` and `slot`."""
        lots = self._lots(self._run.map(self._body, self.files))
        for number, (places, origins) in enumerate(self._run.map(self._shelve, lots)):
            self.urls_by_origin.update(origins)
            yield places.with_columns(lot=pl.lit(number, pl.UInt32))

    def _body(self, file: OldFile) -> tuple[OldFile, bytes]:
        name, origin = file.child.name, file.origin
        if file in self.recalled:
            content: bytes | None = self._run.shelf.get(self.recalled[file]).item()
        else:
            content = origin.store.read(name) if origin.has(name) else None
        origin.digests[name] = digest = None if content is None else digest_of([content])
        body = None if content is None else _entries_in(content, file.separator)
        if body is None:
            origin.report_damage(self._run.findings, name, "is missing or cut off")
        elif file.child.sha256 not in ("", digest):
            origin.report_damage(self._run.findings, name, "differs from the index's record")
        if body is not None and file.child.sha256 != digest:
            file.child.urls = body.count(file.separator)
        file.whole = body is not None
        return file, body or b""

    def _lots(self, bodies: Iterable[tuple[OldFile, bytes]]) -> Iterator[Lot]:
        lot, size = Lot(), 0
        for done, (file, body) in enumerate(bodies, 1):
            self._run.progress("Reading the previous set", done, len(self.files))
            if not body:
                continue
            if size and (
                size > _LOT_BYTES or (file.part, file.separator) != (lot.files[0].part, lot.files[0].separator)
            ):
                yield lot
                lot, size = Lot(), 0
            if not size:
                self.lots.append(lot)
            lot.files.append(file)
            lot.bodies.append(body)
            size += len(body)
        if size:
            yield lot

    def _shelve(self, lot: Lot) -> tuple[pl.DataFrame, dict[str, int]]:
        separator = lot.files[0].separator.decode()
        text = pl.lit(as_text([b"".join(lot.bodies)]))
        entries = pl.select(text.str.split(separator, literal=False).explode()).to_series().head(-1) + separator[:-1]
        if len(entries) != sum(file.child.urls for file in lot.files):
            for file, body in zip(lot.files, lot.bodies, strict=True):
                file.child.urls = body.count(file.separator)
        lot.bodies = []
        locs = locs_of(entries)
        lot.ticket = self._run.shelf.put(entries.to_frame("entry"))
        origins = {} if lot.files[0].child.rolling else dict(origins_of(locs).value_counts().rows())
        return locs.hash().to_frame("hash").with_row_index("slot"), origins


def _entries_in(content: bytes, separator: bytes) -> bytes | None:
    """None if the file is not whole. A feed's pages are not followed, so it has none."""
    if b"\r" in content[:200]:  # Git on Windows does this to a committed set.
        content = content.replace(b"\r\n", b"\n")
    if separator != _ENTRY_END:
        return content if content.startswith(b"http") and content.endswith(separator) else None
    if content.endswith((b"</rss>\n", b"</feed>\n")):
        return b""
    start = content.find(b">\n", content.find(b"<urlset")) + 2
    body = content[start : -len(Urlset.tail)]
    return body if content.endswith(Urlset.tail.encode()) and (not body or body.endswith(separator)) else None
