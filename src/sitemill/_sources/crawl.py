"""Discovering a site by its links, breadth first, so that the same site always gives the same rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl

from .._clean.column import Column
from .._clean.policy import Filters, rewrite
from .._clean.urls import SESSION_NAMES, TRACKING_NAMES, origin_of, parse_base
from .._model.errors import SourceError
from .._model.limits import MAX_LOC_LENGTH, MAX_REDIRECTS
from .._model.options import Options
from .._model.text import counted, redact
from .._rows.batch import Task, ready
from .._rows.run import Run
from .document import Document, Reading
from .html import Inspected, batch_of, request_key
from .layout import FEED_FORMATS
from .live import PAGES_AT_ONCE, UNKNOWN, Visitor, forbidden

BARREN_VARIANTS = 500  # Queries of one path that gave no new page, before it counts as a trap.
WAITING_PER_FETCH = 10  # Links remembered for each fetch that is allowed, which bounds memory.

_ASSET = re.compile(
    r"(?i)[^?]*\.(?:jpe?g|png|gif|webp|avif|svg|ico|bmp|tiff?|mp[34]|m4[av]|mov|avi|webm|og[gv]|wav|flac|css|woff2?|ttf"
    r"|zip|t?gz|bz2|xz|7z|rar|tar|exe|msi|dmg|iso|apk|deb|rpm|whl)(?:\?|$)"
)
_REPEATING_PATH = re.compile(r"(?=/\d*+[^/\d])((?:/[^/]++){1,4})\1{3}(?![^/])")  # Not numbers, as in /1/1/1/1.
_VISITOR_PARAMETER = re.compile(rf"(?i)(?:{TRACKING_NAMES}|{SESSION_NAMES})=")
_PATH_SESSION = re.compile(rf"(?i);(?:{SESSION_NAMES})=[^/;]*")


class _Link(NamedTuple):
    url: str
    found_on: str | None = None
    hops: int = 0  # Redirects and canonical links in a row.


def crawl_tasks(url: str, document: Document, reading: Reading) -> Iterator[Task]:
    for pages in Crawler(reading.run, reading.options, document.source).crawl(reading.run.client.trust(url)):
        yield ready(batch_of(pages, document.source, reading.options.format in FEED_FORMATS))


def _without_visitor_marks(url: str) -> str:
    if "=" not in url:
        return url
    path, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _VISITOR_PARAMETER.match(pair))
    return _PATH_SESSION.sub("", path) + ("?" + kept if kept else "")


def _folder(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[0] + "/"


class Crawler:
    def __init__(self, run: Run, options: Options, source: int) -> None:
        self.scope = ""  # Every address that the crawl may fetch starts with this.
        self.complete = True
        self._run, self._options, self._source = run, options, source
        self._visitor = Visitor(run, "Crawling", links=True, images=options.images)
        self._base = parse_base(options.base_url) if options.base_url else None
        # --include cannot steer a crawl, since the way to a page leads through others.
        self._excluded = Filters(Options({"exclude": options.exclude}), self._base)
        self._taken: set[str] = set()
        self._level: dict[str, _Link] = {}
        self._next_level: dict[str, _Link] = {}
        self._depth = self._fetched = 0
        self._titles: dict[str, set[str | None]] = defaultdict(set)
        self._barren: Counter[str] = Counter()
        self._missed: Counter[str] = Counter()
        self._first_missed: dict[str, str] = {}

    def crawl(self, url: str) -> Iterator[list[Inspected]]:
        """A verdict on every address found within the scope, a few hundred at a time."""
        start = self._start(url.partition("#")[0])
        self._taken.add(request_key(start.url))
        self._learn(start, _Link(start.url))
        yield [start]
        while self._level or self._next_level:
            if not self._level:
                self._level, self._next_level, self._depth = self._next_level, {}, self._depth + 1
            keys = list(islice(self._level, PAGES_AT_ONCE))
            links = [self._level.pop(key) for key in keys]
            self._taken.update(keys)
            if pages := self._visit(links):
                yield pages
        for why, count in self._missed.items():
            told = f"{counted(count, 'page')} {why}, such as {redact(self._first_missed[why])[:300]}"
            self._run.findings.add("crawl-incomplete", self._source, None, told)
            self._run.gaps.append(f"the crawl missed {told}")
            self.complete = False

    def _start(self, typed: str) -> Inspected:
        """Follow the typed address's redirects, and settle the scope by where they end."""
        url = typed
        for _ in range(MAX_REDIRECTS):
            page = self._visitor.visit([url])[0]
            self._fetched += 1
            if not (page.skip == "page-redirects" and page.target):
                break
            url = page.target
        if page.skip in (UNKNOWN, "page-error", "page-blocked", "page-redirects", "page-not-a-document"):
            why = {"page-blocked": "robots.txt blocks it", "page-redirects": "it redirects in a loop"}.get(page.skip)
            raise SourceError(redact(f"cannot crawl {url}: {why or page.detail}"))
        moved = origin_of(url) + typed.removeprefix(origin_of(typed))
        scopes = [self._base.url + "/"] if self._base else []
        scopes += [moved + "/", _folder(moved), _folder(url)]
        self.scope = next(scope for scope in scopes if url.startswith(scope))
        if origin_of(url) != origin_of(typed):
            self._run.notes.append(redact(f"{typed} redirects to {url}, so {self.scope} was crawled."))
        return page

    def _visit(self, links: list[_Link]) -> list[Inspected]:
        excluded = Column(pl.Series([link.url for link in links], dtype=pl.String))
        self._excluded.apply(excluded)
        robots = self._visitor.robots(self.scope)
        pages, wanted = [], []
        for link, allowed in zip(links, excluded.values.to_list(), strict=True):
            if not allowed:
                pages.append(Inspected(link.url, "loc-filtered"))
            elif page := forbidden(link.url, robots):
                pages.append(page)
            elif why := self._limit(link):
                self._miss(why, link.url)
            else:
                wanted.append(link)
                self._fetched += 1
        for link, page in zip(wanted, self._visitor.visit([link.url for link in wanted]), strict=True):
            self._learn(page, link)
            pages.append(page)
        return pages

    def _limit(self, link: _Link) -> str | None:
        path, query, _ = link.url.partition("?")
        endless = len(link.url) > MAX_LOC_LENGTH or link.hops > MAX_REDIRECTS or _REPEATING_PATH.search(path)
        if endless or (query and self._barren[path] >= BARREN_VARIANTS):
            return "in what looks like an endless trap"
        if self._depth > self._options.max_depth:
            return f"beyond --max-depth {self._options.max_depth}"
        return self._over_max_pages if self._fetched >= self._options.max_pages else None

    @property
    def _over_max_pages(self) -> str:
        return f"beyond --max-pages {self._options.max_pages}"

    def _miss(self, why: str, example: str) -> None:
        self._missed[why] += 1
        self._first_missed.setdefault(why, example)

    def _learn(self, page: Inspected, link: _Link) -> None:
        if page.skip == UNKNOWN:
            self._miss("that did not answer", f"{page.url} ({page.detail})")
        elif page.skip == "page-error" and link.found_on:
            page.detail = f"{page.detail}, linked from {link.found_on}"
        path, query, _ = page.url.partition("?")
        if query and (page.skip or (page.title and page.title in self._titles[path])):
            self._barren[path] += 1
        elif query:
            self._titles[path].add(page.title)
        if page.target:  # It takes no click, so it belongs to this level.
            for key, url in self._unseen([page.target]):
                self._next_level.pop(key, None)
                self._level[key] = _Link(url, link.found_on, link.hops + 1)
        for key, url in self._unseen(self._rewritten([url for url in page.links if url not in self._taken])):
            if len(self._next_level) > WAITING_PER_FETCH * max(self._options.max_pages, 10_000):
                self._miss(self._over_max_pages, url)
            elif key not in self._next_level:
                self._next_level[key] = _Link(url, page.url)
        page.links = []

    def _rewritten(self, urls: list[str]) -> list[str]:
        """Links without the parameters that make one page look like many."""
        urls = [_without_visitor_marks(url) for url in urls]
        if (self._options.drop_params or self._options.sort_query) and any("?" in url for url in urls):
            column = Column(pl.Series(urls))
            rewrite(column, Options({"drop_params": self._options.drop_params, "sort_query": self._options.sort_query}))
            return column.values.to_list()
        return urls

    def _unseen(self, urls: list[str]) -> Iterator[tuple[str, str]]:
        for url in urls:
            key = request_key(url)
            if (
                key not in self._taken
                and key not in self._level
                and url.startswith(self.scope)
                and not _ASSET.match(url)
            ):
                yield key, url
