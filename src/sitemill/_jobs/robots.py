"""Naming a set's index in robots.txt."""

import html
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from .._io.folder import Folder
from .._io.robots import Robots, sub_path_note, update_robots, with_sitemaps
from .._io.store import HTTP_URL
from .._model import limits
from .._model.errors import OptionError, SourceError
from .._model.text import byte_size, redact
from .submitting import absolute


@dataclass
class RobotsFile:
    path: Path
    content: bytes
    sitemaps: list[str]
    changed: bool
    notes: list[str]


def robots(
    indexes: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str] | None = None,
    *,
    public_url: str | None = None,
    remove: str | Iterable[str] = (),
    dry_run: bool = False,
) -> RobotsFile:
    """Create a robots.txt, or change only its Sitemap lines. Each of `indexes` is an address or a published folder."""
    given = [os.fspath(each) for each in ([indexes] if isinstance(indexes, str | os.PathLike) else indexes)]
    folders = [Path(each) for each in given if not HTTP_URL.match(each)]
    urls = [url for each in given for url in ([each] if HTTP_URL.match(each) else _indexes_in(each, public_url))]
    urls = list(dict.fromkeys(absolute(url, "a sitemap").href for url in urls))
    path = Path(out or (folders[0] if folders else ""))
    if path.is_dir():
        path /= "robots.txt"
    outdated = [remove] if isinstance(remove, str) else list(remove)

    before = path.read_bytes() if path.is_file() else b""
    after = with_sitemaps(before, urls, outdated)
    if not dry_run:
        update_robots(path, urls, outdated)
    notes = list(dict.fromkeys(note for url in urls for note in sub_path_note(url)))
    if len(after) > limits.MAX_ROBOTS_BYTES:
        notes.append(f"Engines ignore whatever follows the first {byte_size(limits.MAX_ROBOTS_BYTES)} of {path}.")
    notes += [f"{path} blocks {redact(url)}, so Google will not fetch it." for url in urls if Robots(after).blocks(url)]
    return RobotsFile(path, after, [*map(redact, urls)], after != before, notes)


def _indexes_in(folder: str, public_url: str | None) -> list[str]:
    from .._sources.sets import sitemaps_in  # It loads Polars, which an address does not need.

    if not os.path.isdir(folder):
        raise OptionError(
            f'"{redact(folder)}" is neither a folder nor an address such as https://example.com/sitemap.xml'
        )
    files, _ = sitemaps_in(Path(folder), below=False)
    if not files:
        raise SourceError(f"there is no sitemap in {folder}")
    return [f"{(public_url or _public_folder(file)).rstrip('/')}/{quote(file.name)}" for file in files]


def _public_folder(index: Path) -> str:
    """An index lies where the files beside it say that they do."""
    text = (Folder(index.parent).read(index.name) or b"").decode(errors="replace")
    for loc in re.findall(r"<sitemap>\s*<loc>\s*(https?://[^<\s]+)", text):
        folder, _, name = html.unescape(loc).rpartition("/")
        if unquote(name) != index.name and os.path.isfile(index.parent / unquote(name)):
            return folder
    raise OptionError(f"{index} does not tell its own address; give --public-url")
