"""Turns one side of an order into sources. The working folder holds that order's uploads and nothing else."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .._io.streams import Unpacked, chunks_of
from .._jobs.read import read
from .._model.errors import SourceError
from .._model.options import Sources
from .._model.text import redact
from .._sources.content import SQLITE_MAGIC
from .._sources.document import Document, Listed
from .._sources.sets import locate
from .order import Side

_CHILDREN_SHOWN = 100
_INDEX_TAG = re.compile(rb"(?i)<(?:[\w.-]+:)?sitemap(?:index)?[\s>]")


class Inputs:
    def __init__(self, side: Side, open_files: ExitStack) -> None:
        self.to_fetch: list[Listed] = []
        indexes: list[Any] = []
        others: list[Path] = []
        for path in (Path(upload.path) for upload in side.uploads):
            if not (children := _children(path)):
                others.append(path)
                continue
            plan = locate(Document(0, path.name, path=path, children=children), in_set=False)
            if any(isinstance(place, Path) for _, place in plan):
                indexes.append(path)
                self.to_fetch += [child for child, place in plan if isinstance(place, str)]
            else:  # A stream has no folder, so its children are looked for on the web.
                indexes.append(open_files.enter_context(path.open("rb")))
                self.to_fetch += children
        self.sources = Sources([*side.addresses, *indexes, *others])


def offer(children: list[Listed]) -> dict[str, Any]:
    shown = [{"loc": redact(child.loc), "lastmod": child.lastmod} for child in children[:_CHILDREN_SHOWN]]
    return {"count": len(children), "shown": shown}


def _children(path: Path) -> list[Listed]:
    try:
        with path.open("rb") as file:
            head = Unpacked(chunks_of(file)).head
    except SourceError:
        return []  # The job itself says what is wrong with it.
    if head.startswith(SQLITE_MAGIC):
        raise SourceError(f"{path.name} is a database, which the page does not read; export it as CSV")
    if not _INDEX_TAG.search(head.replace(b"\0", b"")):
        return []
    children = read(path, follow=False).child_frame().select("loc", "lastmod")
    return [Listed(loc, lastmod, 0) for loc, lastmod in children.iter_rows()]
