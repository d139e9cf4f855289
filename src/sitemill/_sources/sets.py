"""A published set: which files to start from, and where an index's children lie."""

import re
from pathlib import Path
from urllib.parse import unquote, urljoin

from .._clean.urls import origin_of
from .._formats.markup import read_comment
from .._io.folder import Folder
from .._io.recognise import kind_of
from .._io.store import HTTP_URL
from .document import Document, Listed

_CANDIDATE = re.compile(r"(?i)[^.].*\.(?:xml|gz|rss|atom)|.*site-?map.*\.txt")


def natural_order(name: str) -> list[str | int]:
    return [int(part) if number % 2 else part for number, part in enumerate(re.split(r"([0-9]{1,18})", name))]


def sitemaps_in(path: Path, below: bool = True) -> tuple[list[Path], list[Path]]:
    """The files to read, and those that are read only if an index lists them."""
    folder = Folder(path)
    kinds: dict[str, list[Path]] = {"index": [], "urlset": [], "feed": []}
    for name in sorted(folder.names(), key=lambda name: (name != "sitemap.xml", natural_order(name))):
        if _CANDIDATE.fullmatch(name):
            kind = kind_of(head := folder.head(name).replace(b"\0", b""))
            damaged = name.startswith("sitemap") and (path / name).is_file()
            if (kind or damaged) and "retired" not in read_comment(head.decode(errors="replace")):
                kinds.get(kind or "", kinds["urlset"]).append(path / name)
    if kinds["index"]:
        return kinds["index"], kinds["urlset"]
    if kinds["urlset"] or kinds["feed"] or not below:
        return kinds["urlset"] or kinds["feed"], []
    inner = [sitemaps_in(path / name, below=False) for name in folder.folders() if not name.startswith(".")]
    return [file for files, _ in inner for file in files], [file for _, files in inner for file in files]


def _beside(index: Path, loc: str) -> Path | None:
    """The file below the index's folder that shares the longest ending with this address."""
    if "?" in loc or "\0" in unquote(loc) or re.match(r"(?i)(?!https?:)[a-z][a-z0-9+.-]*:", loc):
        return None
    folder = index.parent.resolve()
    segments = [unquote(part) for part in re.sub(r"(?i)^https?://[^/]*|#.*", "", loc).split("/") if part]
    if ".." in segments:
        return None
    for start in range(max(0, len(segments) - 8), len(segments)):
        for last in dict.fromkeys([segments[-1], segments[-1].removesuffix(".gz")]):
            path = index.parent.joinpath(*segments[start:-1], last)
            try:
                fits = path.is_file() and path.resolve().is_relative_to(folder)
            except OSError:
                continue
            if fits and not (start and path.samefile(index)):  # /de/sitemap.xml is not the index /sitemap.xml.
                return path
    return None


def locate(index: Document, in_set: bool) -> list[tuple[Listed, Path | str | None]]:
    """For each child: its file, or else the address to fetch, or None if it is missing."""
    if not index.path:
        return [(child, _address(index.url or "", child.loc)) for child in index.children]
    files = [_beside(index.path, child.loc) for child in index.children]
    found = [child.loc for child, file in zip(index.children, files, strict=True) if file]
    ours = "set" in read_comment(Folder(index.path.parent).head(index.path.name).decode(errors="replace"))
    home = (found or ([index.children[0].loc] if in_set or ours else [""]))[0]
    claimed: dict[Path, str] = {}
    plan: list[tuple[Listed, Path | str | None]] = []
    for child, file in zip(index.children, files, strict=True):
        # Two sites, or two folders, may each have a sitemap-1.xml.
        if file and claimed.setdefault(file, child.loc) == child.loc and _origin(child.loc) in ("", _origin(home)):
            plan.append((child, file))
        else:
            belongs_here = "?" not in child.loc and home and child.loc.rpartition("/")[0] == home.rpartition("/")[0]
            plan.append((child, None if belongs_here else _address("", child.loc)))
    return plan


def _origin(loc: str) -> str:
    return origin_of(loc).lower() if HTTP_URL.match(loc) else ""


def _address(index_url: str, loc: str) -> str | None:
    try:
        url = urljoin(index_url, loc) if loc else ""
    except ValueError:
        return None
    return url.partition("#")[0] if HTTP_URL.match(url) else None
