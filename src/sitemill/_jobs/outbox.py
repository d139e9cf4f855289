"""The changes file as a queue that builds append to while URLs are sent from it.

The file stays whole during the sending. A journal beside it records what was accepted, and those lines are then taken
out in one step. So a kill costs at most one repeated request, and a lost journal repeats URLs but drops none.
"""

import contextlib
import hashlib
import re
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import orjson

from .._io.folder import locked, locked_file, replace_file
from .._model import limits
from .._model.errors import SourceError, SubmitError

_ADDRESS = re.compile(r"(?i)https?://([^/?#@\s]+)(?:[/?]\S*)?")
_SCHEMA = """
    PRAGMA journal_mode = MEMORY;
    PRAGMA cache_size = -65536;
    CREATE TABLE url (loc TEXT UNIQUE, host TEXT, sent INTEGER DEFAULT 0);
    CREATE TABLE taken (size INTEGER, sha256 TEXT, unreadable INTEGER);
"""


def _address_in(line: bytes) -> re.Match[str] | None:
    try:
        return _ADDRESS.fullmatch(orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))["loc"])
    except (ValueError, KeyError, TypeError):
        return None


def _lines(file: IO[bytes], size: int) -> Iterator[bytes]:
    while line := file.readline(min(size - file.tell(), limits.MAX_ENTRY_BYTES)):
        yield line


class Outbox:
    """Each URL that the file held at the start, once."""

    def __init__(self, journal: sqlite3.Connection, file: IO[bytes], size: int) -> None:
        self._journal = journal
        self.unreadable = self.first_unreadable = 0
        digest = hashlib.sha256()

        def rows() -> Iterator[tuple[str, str]]:
            for number, line in enumerate(_lines(file, size), 1):
                digest.update(line)
                if address := _address_in(line):
                    yield address[0], address[1].lower()
                elif line.strip():
                    self.unreadable += 1
                    self.first_unreadable = self.first_unreadable or number

        journal.executescript(_SCHEMA)
        journal.executemany("INSERT OR IGNORE INTO url (loc, host) VALUES (?, ?)", rows())
        journal.execute("INSERT INTO taken VALUES (?, ?, ?)", (size, digest.hexdigest(), self.unreadable))
        journal.executescript("CREATE INDEX by_host ON url (host); PRAGMA journal_mode = DELETE;")

    def hosts(self) -> dict[str, int]:
        return dict(self._journal.execute("SELECT host, count(*) FROM url GROUP BY host"))

    def batches(self, host: str, below: str, size: int) -> Iterator[list[str]]:
        """The host's URLs whose paths start with `below`, in the file's order."""
        query = (
            "SELECT rowid, loc FROM url WHERE host = :host AND rowid > :after"
            " AND instr(substr(loc, instr(loc, '://') + 3 + length(host)) || '/', :below) = 1"
            " ORDER BY rowid LIMIT :size"
        )
        values = {"host": host, "after": 0, "below": "" if below == "/" else below, "size": size}
        while rows := self._journal.execute(query, values).fetchall():
            values["after"] = rows[-1][0]
            yield [loc for _, loc in rows]

    def mark_sent(self, urls: list[str]) -> None:
        with self._journal:
            self._journal.executemany("UPDATE url SET sent = 1 WHERE loc = ?", zip(urls))


@contextlib.contextmanager
def outbox(path: Path, dry_run: bool) -> Iterator[Outbox]:
    if not path.is_file():
        raise SourceError(f'there is no changes file {path}; "sitemill build --changes FILE" writes one')
    path = path.resolve()
    journal = path.with_name(f".{path.name}.sent")

    def settle() -> None:
        if journal.exists():
            with locked_file(path):
                _remove_sent(path, journal)

    try:
        with locked(path.with_name(f".{path.name}.sending")):
            settle()  # What a killed run left.
            try:
                with contextlib.closing(sqlite3.connect("" if dry_run else journal)) as database:
                    with locked_file(path), path.open("rb") as file:
                        waiting = Outbox(database, file, path.stat().st_size)
                    yield waiting
            finally:
                settle()
    except sqlite3.Error as error:
        raise SubmitError(f"cannot keep the record of sent URLs in {journal}: {error}") from None


def _remove_sent(path: Path, journal: Path) -> None:
    with contextlib.closing(sqlite3.connect(journal)) as database:
        size = _taken(database, path)
        if size:
            with replace_file(path, public=False, locked_by_caller=True) as rest, path.open("rb") as file:
                if not database.execute("SELECT 1 FROM url, taken WHERE unreadable OR NOT sent").fetchone():
                    file.seek(size)
                for line in _lines(file, size):
                    address = _address_in(line)
                    sent = (
                        address and database.execute("SELECT sent FROM url WHERE loc = ?", [address[0]]).fetchone()[0]
                    )
                    if line.strip() and not sent:
                        rest.write(line)
                shutil.copyfileobj(file, rest)
                rest.flush()
                database.close()
                journal.unlink()  # Before the rename, or after a kill it could strike out a later, equal change.
    journal.unlink(missing_ok=True)


def _taken(database: sqlite3.Connection, path: Path) -> int:
    """How much of the file the journal speaks of. Nothing if it sent nothing, is unfinished, or is another file's."""
    try:
        taken = database.execute("SELECT * FROM taken WHERE EXISTS (SELECT 1 FROM url WHERE sent)").fetchone()
    except sqlite3.DatabaseError:
        return 0
    if not taken or not path.exists():
        return 0
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for line in _lines(file, taken[0]):
            digest.update(line)
    return int(taken[0]) if digest.hexdigest() == taken[1] else 0
