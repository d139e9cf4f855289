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
    size: int = 0
    tickets: list[Ticket] = field(default_factory=list)  # Of the entries.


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
        for number, (places, origins) in enumerate(self._run.map(self._shelve, lots, lambda lot: lot.size)):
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
        lot = Lot()
        for done, (file, body) in enumerate(bodies, 1):
            self._run.progress("Reading the previous set", done, len(self.files))
            if not body:
                continue
            if lot.size and (file.part, file.separator) != (lot.files[0].part, lot.files[0].separator):
                yield lot
                lot = Lot()
            if not lot.size:
                self.lots.append(lot)
            lot.files.append(file)
            lot.bodies.append(body)
            lot.size += len(body)
            if lot.size > _LOT_BYTES:
                yield lot
                lot = Lot()
        if lot.size:
            yield lot

    def _shelve(self, lot: Lot) -> tuple[pl.DataFrame, Counter[str]]:
        separator, hashes, origins = lot.files[0].separator, [], Counter[str]()
        for piece in _pieces(b"".join(lot.bodies), separator):
            cut = pl.lit(as_text([piece])).str.split(separator.decode(), literal=False).explode()
            entries = pl.select(entry=cut).to_series().head(-1) + separator[:-1].decode()
            lot.tickets.append(self._run.shelf.put(entries.to_frame()))
            hashes.append((locs := locs_of(entries)).hash())
            if not lot.files[0].child.rolling:
                origins.update(dict(origins_of(locs).value_counts().rows()))
        if sum(map(len, hashes)) != sum(file.child.urls for file in lot.files):
            for file, body in zip(lot.files, lot.bodies, strict=True):
                file.child.urls = body.count(file.separator)
        lot.bodies = []
        return pl.concat(hashes).to_frame("hash").with_row_index("slot"), origins


def _pieces(body: bytes, separator: bytes) -> Iterator[bytes]:
    """Of whole entries. A file of 50 MB would otherwise be in memory five times."""
    start = 0
    while start < len(body):
        at = body.find(separator, start + 2 * _LOT_BYTES)
        end = len(body) if at < 0 else at + len(separator)
        yield body[start:end]
        start = end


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
