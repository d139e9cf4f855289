"""The rules about whole files: their limits, their scope, and what an index says of them."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta

import polars as pl

from .._clean.column import Column
from .._clean.dates import instant, newest
from .._clean.rows import Cleaner
from .._clean.urls import Base, origin_of, parse_base, reject_out_of_scope
from .._io.store import HTTP_URL
from .._model import limits
from .._model.errors import OptionError
from .._model.report import SitemapFile
from .._model.text import counted, redact
from .._rows.run import Run
from .._sources.document import Document
from .check_census import Contents

_FEWEST_ALIKE = 10
_ALIKE = timedelta(minutes=1)  # A generator that stamps each page with the time takes a little while.


class Files:
    def __init__(self, run: Run, cleaner: Cleaner) -> None:
        self._findings, self._cleaner = run.findings, cleaner
        public_url = run.options.public_url
        self._public = parse_base(public_url, "--public-url") if public_url else None
        self._documents: dict[int, Document] = {}

    def learn(self, documents: list[Document]) -> None:
        """Note the documents that a reader has opened since the last call, before their rows are checked."""
        for document in reversed(documents):
            if document.source in self._documents:
                break
            self._documents[document.source] = document

    def is_feed(self, source: int) -> bool:
        return self._documents[source].kind == "feed"

    def _folder(self, document: Document) -> Base | None:
        """Where a file answers, if that is known."""
        if not (document.url and HTTP_URL.match(document.url)):
            return self._public
        address = document.url.partition("?")[0]
        try:
            return parse_base(address.rpartition("/")[0] if address.count("/") > 2 else address)
        except OptionError:  # The address is reported as an entry of its index.
            return None

    def check_scope(self, rows: pl.DataFrame) -> None:
        """From any thread."""
        sources: dict[Base | None, list[int]] = defaultdict(list)
        for source in rows["source"].unique():
            sources[self._folder(self._documents[source])].append(source)
        for folder, numbers in sources.items():
            if folder:
                part = rows if len(sources) == 1 else rows.filter(pl.col("source").is_in(numbers))
                for rule, outside in _outside(part, folder):
                    self._findings.add_rows(rule, outside, outside["loc"] + f" (the sitemap is in {folder.url}/)")

    def judge(
        self, documents: list[Document], contents: Mapping[int, Contents]
    ) -> tuple[list[SitemapFile], list[SitemapFile]]:
        """The indexes and the other files, once all are read."""
        indexes: list[SitemapFile] = []
        files: list[SitemapFile] = []
        for document in documents:
            held = contents[document.source]
            if document.failed and not (held.entries or document.children):
                continue
            self._check_limits(document, held)
            self._check_pages(document, held)
            own = f"{self._public.url}/{document.path.name}" if self._public and document.path else ""
            url = redact(document.url or own)
            file = SitemapFile(document.name, url, held.entries, document.size, held.newest, "read")
            if document.children:
                file.urls, file.lastmod = len(document.children), self._check_index(document, contents)
            (indexes if document.kind == "index" else files).append(file)
        return indexes, files

    def _check_limits(self, document: Document, held: Contents) -> None:
        measures = {
            "too-many-urls": (held.entries, limits.MAX_URLS, "URL"),
            "too-many-sitemaps": (len(document.children), limits.MAX_URLS, "sitemap"),
            "too-many-news": (held.news, limits.MAX_NEWS, "article"),
            "file-too-large": (document.size, limits.MAX_BYTES, "byte"),
        }
        for rule, (measure, limit, noun) in measures.items():
            if measure > limit:
                self._findings.add(rule, document.source, None, counted(measure, noun))
        may_be_empty = document.truncated or (document.may_be_empty and document.kind != "index")
        if not (held.entries or document.children or may_be_empty):
            self._findings.add("sitemap-empty", document.source, None, "no entries")

    def _check_pages(self, document: Document, held: Contents) -> None:
        if len(held.origins) > 1 and not self._folder(document):  # Or else the scope has been checked.
            first, second = held.origins
            line, loc = held.origins[second]
            self._findings.add("mixed-hosts", document.source, line, f"{loc} (the first page is on {first})")
        spread = abs(instant(held.newest) - instant(held.oldest)) if held.newest and held.oldest else _ALIKE
        if spread < _ALIKE and held.dated >= _FEWEST_ALIKE and not held.news and document.kind != "feed":
            self._findings.add("lastmod-all-alike", document.source, None, f"{held.newest} on {held.dated:,} pages")

    def _check_index(self, index: Document, contents: Mapping[int, Contents]) -> str | None:
        """Returns its newest date."""
        cleaned = self._cleaner.clean(index.children_as_rows())
        if cleaned.skipped is not None:
            for (rule,), part in cleaned.skipped.group_by("skip"):
                self._findings.add_rows(rule, part)
        valid = cleaned.rows.drop_nulls("loc")
        if valid.height:
            folder = self._folder(index) or Base(origin_of(valid["loc"][0]), "")
            for _, outside in _outside(valid, folder):
                self._findings.add_rows("child-out-of-scope", outside)

        dates = dict(zip(index.children, cleaned.rows["lastmod"].to_list(), strict=True))
        for child in self._documents.values():
            if child.parent is index and child.listed:
                said, page = dates[child.listed], contents[child.source].newest
                if said and page and _is_before(said, page):
                    shown = f"{child.listed.loc} is dated {said}, and a page in it {page}"
                    self._findings.add("index-lastmod-stale", index.source, child.listed.line, shown)
        return newest(cleaned.rows["lastmod"].drop_nulls())


def _outside(rows: pl.DataFrame, folder: Base) -> list[tuple[str, pl.DataFrame]]:
    column = Column(rows["loc"])
    reject_out_of_scope(column, folder)
    return [(rule, rows[positions]) for rule, positions in column.rejected]


def _is_before(one: str, other: str) -> bool:
    """A bare date stands for its whole day."""
    return instant(one) < instant(other) if "T" in one and "T" in other else one[:10] < other[:10]
