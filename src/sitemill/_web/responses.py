"""What a request for a published file is answered with, whatever the server."""

import contextlib
import io
import os
import re
import threading
from collections.abc import Mapping
from email.utils import formatdate, mktime_tz, parsedate_tz
from pathlib import Path
from typing import IO, NamedTuple

from isal import igzip

from .._io.folder import Folder
from .._io.indexnow_key import is_key_file
from .._io.media import CACHE_CONTROL, content_type
from .._io.recognise import kind_of
from .._io.streams import HEAD_BYTES, Unpacked
from .._model import limits
from .._model.errors import OptionError, SourceError

CHUNK_BYTES = 256 * 1024
_PACKED_CACHE_BYTES = 64 * limits.MEBIBYTE
# No hidden names, which is where staged files and backups lie, and nothing that Windows reads as a drive or a folder.
_PATH = re.compile(r"(?:/[^./\\:\x00-\x1f][^/\\:\x00-\x1f]*)+")
_LIKELY_NAME = re.compile(r"(?i)(?:\.(?:xml|gz|txt|rss|atom)|/sitemap[\w-]{0,200})$")
_HOST = re.compile(r"([a-z0-9][a-z0-9._-]*)(?::\d+)?")


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    body: IO[bytes]  # Open, and the caller's to close.


class _Version(NamedTuple):
    inode: int
    nanoseconds: int
    size: int

    @property
    def seconds(self) -> int:
        return self.nanoseconds // 10**9


def refusal(method: str) -> Answer:
    status, text = (404, b"Not found\n") if method in ("GET", "HEAD") else (405, b"Method not allowed\n")
    headers = {"Content-Type": "text/plain", "Content-Length": str(len(text)), "Cache-Control": "no-store"}
    allowed = {"Allow": "GET, HEAD"} if status == 405 else {}
    return Answer(status, headers | allowed, io.BytesIO(b"" if method == "HEAD" else text))


def could_be_served(method: str, path: str) -> bool:
    """Decided without the disk, so that a wrapped application's own requests lose no time."""
    return method in ("GET", "HEAD") and bool(_LIKELY_NAME.search(path) and _PATH.fullmatch(path))


class PublishedFiles:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if "://" in os.fspath(folder) or Path(folder).is_file():
            raise OptionError("serving takes a local folder")
        self._folder = Path(folder).absolute()  # Resolved per request: it may be a link that a deployment moves.
        self._vetted: dict[Path, tuple[_Version, bool]] = {}
        self._packed: dict[Path, tuple[_Version, bytes]] = {}
        self._packing = threading.Lock()

    def answer(self, method: str, path: str, headers: Mapping[str, str]) -> Answer | None:
        """None if the request is not for one of the set's files. Header names are in lower case."""
        place = self._find(path, headers.get("host", "")) if could_be_served(method, path) else None
        if place is None:
            return None
        with contextlib.ExitStack() as cleanup:
            try:
                # Everything below comes from this one handle, so a rebuild's rename cannot mix two versions.
                file = cleanup.enter_context(place.open("rb"))
            except (FileNotFoundError, PermissionError):
                return None
            status = os.fstat(file.fileno())
            version = _Version(status.st_ino, status.st_mtime_ns, status.st_size)
            date_is_ambiguous = self._vet(place, file, version)
            if date_is_ambiguous is None:
                return None

            may_pack = place.suffix != ".gz" and version.size <= limits.MAX_BYTES
            pack = may_pack and _accepts_gzip(headers.get("accept-encoding", ""))
            tag = f'"{version.nanoseconds:x}-{version.size:x}{"-gzip" if pack else ""}"'
            sent = {"ETag": tag, "Last-Modified": formatdate(version.seconds, usegmt=True)}
            sent |= {"Cache-Control": CACHE_CONTROL} | ({"Vary": "Accept-Encoding"} if may_pack else {})
            if _is_current(headers, tag, version.seconds + date_is_ambiguous):
                return Answer(304, sent, io.BytesIO())

            sent |= {"Content-Type": content_type(place.name), "X-Content-Type-Options": "nosniff"}
            if pack:
                packed = self._pack(place, file, version)
                sent |= {"Content-Encoding": "gzip", "Content-Length": str(len(packed))}
                return Answer(200, sent, io.BytesIO(packed if method == "GET" else b""))
            sent["Content-Length"] = str(version.size)
            if method == "HEAD":
                return Answer(200, sent, io.BytesIO())
            cleanup.pop_all()
            return Answer(200, sent, file)

    def _find(self, path: str, host: str) -> Path | None:
        root = self._folder.resolve()
        by_host = _HOST.fullmatch(host.lower())
        for folder in (root / by_host[1], root) if by_host else (root,):
            if os.path.isfile(place := folder / path[1:]) and place.resolve().is_relative_to(root):
                return place
        return None

    def _vet(self, place: Path, file: IO[bytes], version: _Version) -> bool | None:
        """None for a file that is not public. Else whether an earlier version had the same Last-Modified."""
        seen, ambiguous = self._vetted.get(place, (None, False))
        if seen != version:
            if not _is_public(place, file.read(HEAD_BYTES)):
                return None
            file.seek(0)
            ambiguous = seen is not None and seen.seconds == version.seconds
            self._vetted[place] = (version, ambiguous)
        return ambiguous

    def _pack(self, place: Path, file: IO[bytes], version: _Version) -> bytes:
        with self._packing:  # One at a time, so that a crowd after a rebuild packs each file once.
            seen, packed = self._packed.pop(place, (None, b""))
            if seen != version:
                packed = igzip.compress(file.read(), mtime=0)
                while self._packed and sum(len(each) for _, each in self._packed.values()) > _PACKED_CACHE_BYTES:
                    del self._packed[next(iter(self._packed))]
            self._packed[place] = (version, packed)
            return packed


def _is_public(place: Path, start: bytes) -> bool:
    if place.name == "robots.txt" or is_key_file(place.name, start):
        return True
    try:
        head = Unpacked([start]).head
    except SourceError:
        return False
    kind = kind_of(head, strictly=True)
    if not place.name.removesuffix(".gz").endswith(".txt"):
        return kind not in (None, "text")
    # A list of URLs could as well be a build's input.
    return (kind == "text" or not head) and (place.name.startswith("sitemap") or _is_listed(place))


def _is_listed(place: Path) -> bool:
    folder = Folder(place.parent)
    indexes = (path.name for path in place.parent.glob("*.xml*") if kind_of(folder.head(path.name), True) == "index")
    mentions = (f"/{place.name}</loc>".encode(), f" retired={place.name} ".encode())
    return any(mention in index for index in filter(None, map(folder.read, indexes)) for mention in mentions)


def _accepts_gzip(header: str) -> bool:
    weights = {name.strip(): rest for name, _, rest in (item.partition(";") for item in header.lower().split(","))}
    weight = weights.get("gzip", weights.get("x-gzip", weights.get("*", "q=0")))
    return not re.fullmatch(r"q=0(?:\.0*)?", weight.strip())


def _is_current(headers: Mapping[str, str], tag: str, modified: int) -> bool:
    if "if-none-match" in headers:  # RFC 9110 has it overrule the date.
        return any(each.strip().removeprefix("W/") in (tag, "*") for each in headers["if-none-match"].split(","))
    try:
        since = parsedate_tz(headers.get("if-modified-since", ""))
        return since is not None and mktime_tz(since) >= modified
    except (ValueError, OverflowError):
        return False
