"""One reader for every job: it opens any source, and follows an index to its children."""

import glob
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from .._io.store import HTTP_URL
from .._io.streams import Unpacked, chunks_of
from .._model import limits
from .._model.errors import DamagedError, OptionError, SourceError
from .._model.options import Options, Sources
from .._model.text import redact
from .._rows.batch import Task, coalesced
from .content import content_tasks
from .document import Document, Listed, Reading
from .records import object_tasks
from .sets import locate, natural_order, sitemaps_in

if TYPE_CHECKING:
    from concurrent.futures import Future

    from .._io.http import Response

DATABASE_URL = re.compile(r"(?i)(?:postgres(?:ql)?|mysql|mariadb|sqlite)(?:\+\w+)?://")


class Tasks:
    """A source that makes its own batches."""

    def __init__(self, name: str, make: Callable[[Document, Reading], Iterator[Task]]) -> None:
        self.name, self.make = name, make


def inputs_of(source: Any) -> list[Any]:
    """Each input on its own, with patterns expanded."""
    several = isinstance(source, list | tuple) and source and all(isinstance(item, os.PathLike) for item in source)
    if isinstance(source, Sources) or several:
        return [each for item in source for each in inputs_of(item)]
    if isinstance(source, str) and "://" not in source and re.search(r"[*?[]", source) and not os.path.exists(source):
        if matches := sorted(glob.glob(source, recursive=True), key=natural_order):
            return [Path(match) for match in matches]
        raise SourceError(f"no file matches {source}")
    return [source]


class Reader:
    def __init__(
        self, reading: Reading, *, follow: bool = True, offline: bool = False, static_sites: bool = False
    ) -> None:
        self.reading = reading
        self.documents: list[Document] = []
        self.inputs: list[str] = []
        self._run = reading.run
        self._sitemaps = replace(reading, options=Options())  # For children: a template is not meant for them.
        self._follow, self._offline, self._static_sites = follow, offline, static_sites
        self._seen: dict[Path | str, Document] = {}
        self._listed = self._total = self._done = 0
        self._stream: Unpacked | None = None

    def tasks(self, source: Any) -> Iterator[Task]:
        inputs = inputs_of(source)
        paths = [each for each in inputs if isinstance(each, str | os.PathLike) and os.path.isfile(each)]
        self._total = sum(map(os.path.getsize, paths)) if len(paths) == len(inputs) else 0
        return coalesced(task for each in inputs for task in self._input(each))

    def progress(self, rows: int) -> None:
        done = self._done + (self._stream.packed_bytes if self._stream else 0)
        if done <= self._total and self._total and not self._listed and done > 4096:
            self._run.progress("Reading", done, self._total)
        else:
            self._run.progress("Reading", rows)

    def _document(self, name: str, **facts: Any) -> Document:
        document = Document(self._run.findings.source(name), redact(name), len(self.inputs) - 1, **facts)
        self.documents.append(document)
        return document

    def _input(self, source: Any) -> Iterator[Task]:
        named = isinstance(source, str | os.PathLike)
        name = os.fspath(source) if named else str(getattr(source, "name", None) or "pages")
        self.inputs.append(redact(name))
        if isinstance(source, Tasks):
            yield from source.make(self._document(name), self.reading)
        elif source == "-" if isinstance(source, str) else False:
            yield from self._typed(self._document("stdin"), sys.stdin.buffer)
        elif isinstance(source, str) and DATABASE_URL.match(source):
            from .sql import sql_tasks

            with self._failing(document := self._document(source)):
                yield from sql_tasks(source, document, self.reading)
        elif isinstance(source, str) and HTTP_URL.match(source):
            yield from self._site(source)
        elif named:
            yield from self._path(Path(source))
        elif hasattr(source, "readinto") or isinstance(source, bytes):
            yield from self._typed(self._document(name), io.BytesIO(source) if isinstance(source, bytes) else source)
        elif hasattr(source, "read") and hasattr(source, "encoding"):
            chunks = (text.encode(errors="surrogatepass") for text in iter(lambda: source.read(1 << 20), ""))
            reading = replace(self.reading, options=self.reading.options.but(encoding="utf-8"))
            yield from self._content(self._document(name), chunks, reading)
        else:
            yield from self._objects(source)

    def _objects(self, source: Any) -> Iterator[Task]:
        from .frames import frame_tasks, is_frame

        if isinstance(source, dict) or not (is_frame(source) or hasattr(source, "__iter__")):
            raise OptionError(
                f"a source is a path, a URL, a data frame or an iterable of pages, not {type(source).__name__}"
            )
        yield from (frame_tasks if is_frame(source) else object_tasks)(source, self._document("pages"), self.reading)

    @contextmanager
    def _failing(self, document: Document) -> Iterator[None]:
        """What the user typed must be readable. Any other failure leaves a gap, which each job judges for itself."""
        try:
            yield
        except SourceError as error:
            if not (document.parent or document.listed or isinstance(error, DamagedError) or self.reading.audit):
                raise SourceError(f"cannot read {document.name}: {error}") from error.__cause__
            document.failed = True
            self._run.findings.add("source-unreadable", document.source, None, str(error))
            self._run.gaps.append(f"{document.name}: {error}")

    def _path(self, path: Path) -> Iterator[Task]:
        if not os.path.isdir(path):
            if not os.path.exists(path):
                hint = (
                    f"; for a site, write https://{path}"
                    if re.fullmatch(r"[\w.-]+\.(?:com|org|net|io)", str(path))
                    else ""
                )
                raise SourceError(f"cannot read {redact(str(path))}: there is no such file{hint}")
            earlier = self._seen.get(path.resolve())
            if not (earlier and earlier.parent):
                yield from self._file(self._document(str(path), path=path))
        elif self._static_sites:
            from .static import static_tasks

            yield from static_tasks(path, self._document(str(path), path=path), self.reading)
        else:
            files, others = sitemaps_in(path)
            if not files:
                raise SourceError(f"cannot read {path}: there is no sitemap in this folder")
            for file in files:
                if file.resolve() not in self._seen:
                    yield from self._file(self._document(str(file), path=file), in_set=True)
            if self._follow and (unlisted := [file.name for file in others if file.resolve() not in self._seen]):
                self.reading.note(
                    f"No index lists {', '.join(unlisted[:5])}{' and more' if unlisted[5:] else ''}, so not read."
                )

    def _file(self, document: Document, in_set: bool = False) -> Iterator[Task]:
        assert document.path
        self._seen[document.path.resolve()] = document
        with self._failing(document):
            try:
                file = document.path.open("rb")
            except OSError as error:
                raise SourceError(error.strerror) from None
            with file:
                yield from self._parse(document, chunks_of(file), self._sitemaps if document.parent else self.reading)
        yield from self._children(document, in_set)

    def _typed(self, document: Document, file: IO[bytes]) -> Iterator[Task]:
        return self._content(document, chunks_of(file), self.reading)

    def _content(self, document: Document, chunks: Iterator[bytes], reading: Reading) -> Iterator[Task]:
        with self._failing(document):
            yield from self._parse(document, chunks, reading)
        yield from self._children(document)

    def _parse(
        self, document: Document, chunks: Iterator[bytes], reading: Reading, most: int | None = None
    ) -> Iterator[Task]:
        self._stream = stream = Unpacked(chunks, most)
        yield from content_tasks(stream, document, reading)
        self._done, self._stream = self._done + stream.packed_bytes, None
        if stream.layers > 1:
            self._run.findings.add("sitemap-double-gzip", document.source, None, document.name)
        if document.parent and (document.truncated or not document.size):
            self._run.gaps.append(f"{document.name}: it is {'cut off' if document.size else 'empty'}")
            if not document.size:
                self._run.findings.add("sitemap-empty", document.source, None, document.name)
                document.failed = True

    def _site(self, typed: str) -> Iterator[Task]:
        from . import web

        client, spill_dir = self._run.client, self.reading.options.spill_dir
        url = client.trust(typed)
        document, found = self._document(url, url=url), []
        with self._failing(document):
            download = None if url.count("/") == 3 and url.endswith("/") else web.download(client, url, spill_dir)
            is_folder = not re.search(r"[.?][^/]*$", url)
            if not download or (
                is_folder and download.result().content_type == "text/html" and not web.holds_sitemap(download.result())
            ):
                found, download = web.discover(client, url, spill_dir), None
                self.documents.remove(document)
        if not document.failed and download:
            yield from self._response(document, download)
        for each, download in zip(found, web.downloads(client, found, spill_dir), strict=True):
            if each not in self._seen:
                several = Listed(each, None, 0) if found[1:] else None
                yield from self._response(self._document(each, url=each, listed=several), download)

    def _response(self, document: Document, download: "Future[Response]") -> Iterator[Task]:
        assert document.url
        with self._failing(document):
            response = download.result()
            with response.body:
                if not response.ok:
                    raise SourceError(f"it answers HTTP {response.status}")
                if document.parent and self._repeats(response.url, document):
                    self.documents.remove(document)
                    return
                self._seen[document.url] = self._seen[response.url] = document
                document.url, document.redirected_from = response.url, response.redirected_from
                document.content_type = response.content_type
                reading = self._sitemaps if document.parent else self.reading
                yield from self._parse(document, chunks_of(response.body), reading, limits.MAX_UNPACKED_DOWNLOAD_BYTES)
        yield from self._children(document)

    def _repeats(self, place: Path | str, child: Document) -> bool:
        earlier = self._seen.get(place)
        if earlier and child.parent and child.listed:
            if earlier.kind == "index":
                self._run.findings.add("index-nested", child.parent.source, child.listed.line, child.listed.loc)
            elif earlier.parent:
                self._run.findings.add("child-repeated", child.parent.source, child.listed.line, child.listed.loc)
        return earlier is not None

    def _children(self, index: Document, in_set: bool = False) -> Iterator[Task]:
        if index.children and index.parent and index.listed:
            self._run.findings.add("index-nested", index.parent.source, index.listed.line, index.listed.loc)
        if not index.children or not self._follow:
            return
        self._listed += len(index.children)
        depth, above = 0, index.parent
        while above:
            depth, above = depth + 1, above.parent
        if depth >= limits.MAX_INDEX_DEPTH or self._listed > limits.MAX_CHILDREN:
            with self._failing(index):
                raise SourceError(
                    f"indexes are nested over {limits.MAX_INDEX_DEPTH} deep or list over {limits.MAX_CHILDREN:,} files"
                )
            return
        plan = locate(index, in_set)
        remote = (
            [] if self._offline else [place for _, place in plan if isinstance(place, str) and place not in self._seen]
        )
        fetches = self._fetches(list(dict.fromkeys(remote)))
        waiting = set(remote)
        for listed, place in plan:
            child = Document(-1, "", parent=index, listed=listed)
            fetch = next(fetches) if place in waiting else None
            waiting.discard(place)
            if place is None:
                self._run.findings.add("child-missing", index.source, listed.line, listed.loc)
                self._run.gaps.append(f"{redact(listed.loc) or index.name}: it is listed but missing")
            elif self._repeats(place.resolve() if isinstance(place, Path) else place, child):
                continue
            elif isinstance(place, Path):
                yield from self._file(
                    self._document(str(place), path=place, url=listed.loc, parent=index, listed=listed)
                )
            elif fetch:
                yield from self._response(self._document(place, url=place, parent=index, listed=listed), fetch)
            elif self._offline:
                self._run.findings.add("child-not-checked", index.source, listed.line, listed.loc)

    def _fetches(self, urls: list[str]) -> Iterator["Future[Response]"]:
        from . import web

        yield from web.downloads(self._run.client, urls, self.reading.options.spill_dir)
