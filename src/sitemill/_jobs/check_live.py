"""`check --live` and `check --crawl`: a sitemap against the site that it describes."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

import polars as pl

from .._clean.urls import origin_of
from .._model.errors import SourceError
from .._model.report import Report
from .._rows.batch import Batch, has_values, optional
from .._rows.run import Run
from .._rows.spill import Ticket
from .._rules import RULES
from .._sources.crawl import Crawler
from .._sources.document import Document
from .._sources.html import Inspected, request_key, resolve
from .._sources.live import PAGES_AT_ONCE, UNKNOWN, Visitor, trust_typed

MAX_HOPS = 5
_Z = 1.96  # For a 95% interval.
_FITTING_TYPES = {"urlset": r"/xml$", "index": r"/xml$", "feed": r"/(?:rss\+|atom\+)?xml$", "text": r"^text/plain$"}
_PACKED_TYPES = r"gzip|gunzip|octet-stream"


class LiveCheck:
    """Give it every cleaned batch from one thread, then let it finish."""

    def __init__(self, run: Run, documents: list[Document], crawl: bool) -> None:
        trust_typed(run, run.options.public_url)
        self._run, self._documents, self._crawl = run, documents, crawl
        self._audit = run.options.live or bool(run.options.sample) or not crawl
        self._visitor = Visitor(run, "Fetching pages")
        self._stored: list[Ticket] = []
        self._listed: Counter[int] = Counter()
        self._bounds: list[str] = []  # Each batch's first, least and greatest loc, which show what all share.
        self._crawled: dict[str, Inspected] = {}
        self._origins: dict[str, int] = {}

    def add(self, cleaned: Batch) -> None:
        rows = cleaned.rows.select("source", "line", "loc").with_row_index("at").drop_nulls("loc")
        links = cleaned.items.get("alternates")
        if links is not None and has_values(links, "hreflang"):
            pairs = links.select("at", pair=pl.col("hreflang") + " " + pl.col("href")).drop_nulls()
            listed = pairs.group_by("at").agg(pl.col("pair")).select("at", hreflang=pl.col("pair").list.join(" "))
            rows = rows.join(listed, on="at", how="left", maintain_order="left")
        if rows.height:
            self._listed.update(dict(rows["source"].value_counts().rows()))
            self._bounds += [rows["loc"][0], str(rows["loc"].min()), str(rows["loc"].max())]
            self._stored.append(self._run.shelf.put(rows.select("source", "line", "loc", optional(rows, "hreflang"))))

    def finish(self, report: Report) -> None:
        if self._crawl and self._stored:
            self._compare_with_crawl()
        if self._audit:
            report.live = self._fetch_pages()
            for document in self._documents:
                self._diagnose_delivery(document)
            for origin, source in self._origins.items():
                if problem := self._visitor.robots(origin).problem:
                    self._run.findings.add("robots-unreachable", source, None, f"{origin}/robots.txt ({problem})")
        if not self._run.options.public_url and all(document.path or not document.url for document in self._documents):
            private = any("private address" in (self._visitor.robots(each).problem or "") for each in self._origins)
            if private or self._run.options.header:
                self._run.notes.append(
                    "Name the site with --public-url: only a typed host gets headers or may be private."
                )

    def _rows(self) -> Iterator[pl.DataFrame]:
        return map(self._run.shelf.get, self._stored)

    def _chosen(self) -> tuple[Iterator[pl.DataFrame], int]:
        """The rows to fetch, and their number. A sample goes by hash, so that a rerun tests the same pages."""
        size = self._run.options.sample
        if not size:
            return self._rows(), self._listed.total()
        drawn = pl.col("loc").hash().rank("ordinal").over("source") <= size
        samples = [rows.filter(drawn) for rows in self._rows()]
        return iter([pl.concat(samples).filter(drawn)] if samples else []), sum(
            min(size, n) for n in self._listed.values()
        )

    def _fetch_pages(self) -> dict[str, Any]:
        chosen, total = self._chosen()
        judged: Counter[int] = Counter()
        failed: Counter[int] = Counter()
        for rows in (part for whole in chosen for part in whole.iter_slices(PAGES_AT_ONCE)):
            pages = self._visit(rows["loc"].to_list(), total)
            self._trace_redirects([page for page in pages if page.skip == "page-redirects"])
            for (source, line, loc, hreflang), page in zip(rows.iter_rows(), pages, strict=True):
                self._origins.setdefault(origin_of(loc), source)
                judged[source] += page.skip != UNKNOWN
                if page.skip:
                    failed[source] += RULES[page.skip].outcome == "exclude"
                    self._run.findings.add(page.skip, source, line, f"{loc} ({page.detail})")
                elif hreflang and page.alternates and (difference := _hreflang_difference(hreflang, page)):
                    self._run.findings.add("page-hreflang-differs", source, line, f"{loc} ({difference})")
        rate, interval = estimate([(self._listed[source], n, failed[source]) for source, n in judged.items() if n])
        counts = {"checked": total, "failed": failed.total(), "unknown": total - judged.total()}
        return {"listed": self._listed.total(), **counts, "error_rate": rate, "interval": interval}

    def _visit(self, urls: list[str], total: int | None = None) -> list[Inspected]:
        """What the crawl has fetched is not fetched again."""
        known = {url: page for url in urls if (page := self._crawled.get(request_key(url)))}
        others = [url for url in dict.fromkeys(urls) if url not in known]
        known.update(zip(others, self._visitor.visit(others, total), strict=True))
        return [known[url] for url in urls]

    def _trace_redirects(self, pages: list[Inspected]) -> None:
        """Add where each chain ends, as far as it stays on the page's own site."""
        chains = [(page, page) for page in {id(page): page for page in pages}.values()]
        for hop in range(MAX_HOPS):
            chains = [(page, last) for page, last in chains if origin_of(last.target or "") == origin_of(page.url)]
            ends = self._visit([last.target or "" for _, last in chains])
            unfinished = []
            for (page, _), end in zip(chains, ends, strict=True):
                if end.skip == "page-redirects" and (end.target == page.url or hop == MAX_HOPS - 1):
                    page.detail, page.target = f"{page.detail}, and on without end", None
                elif end.skip == "page-redirects":
                    page.detail = f"{page.detail}, then {end.target}" if end.target else f"{page.detail}, and on"
                    unfinished.append((page, end))
                elif end.skip:
                    page.detail = f"{page.detail}, which is {end.skip}: {end.detail}"
            chains = unfinished

    def _diagnose_delivery(self, document: Document) -> None:
        """Status and double gzip are found in reading it."""

        def found(rule: str, value: str) -> None:
            self._run.findings.add(rule, document.source, None, value)

        public = self._run.options.public_url
        address = document.url or (public and document.path and f"{public.rstrip('/')}/{document.path.name}")
        if not address or not (url := resolve(address, address)):
            return
        trail = [*document.redirected_from, url]
        if document.redirected_from:
            found("sitemap-redirects", " to ".join(trail))
        if document.content_type is not None and not document.failed and document.kind in _FITTING_TYPES:
            fitting = _FITTING_TYPES[document.kind] + (f"|{_PACKED_TYPES}" if document.gzip_layers else "")
            if not re.search(fitting, document.content_type):
                found("sitemap-content-type", f"{url} ({document.content_type or 'no content type'})")
        self._origins.setdefault(origin_of(url), document.source)
        robots = self._visitor.robots(url)
        if robots.blocks(url):
            found("sitemap-blocked", url)
        if not (document.parent or document.failed or robots.problem):
            named = {request_key(resolve(url, each) or "") for each in robots.sitemaps}
            if named.isdisjoint(map(request_key, trail)):
                found("sitemap-not-in-robots", f"{url} (robots.txt names {', '.join(robots.sitemaps[:3]) or 'none'})")

    def _site(self) -> str:
        """The first page's site, or the sitemap's own folder if that holds every page, as under a sub-path."""
        root = origin_of(self._bounds[0]) + "/"
        public = self._run.options.public_url
        folders = [public.rstrip("/") + "/"] if public else []
        folders += [urljoin(document.url, ".") for document in self._documents if document.url]
        return next((each for each in folders[:2] if all((loc + "/").startswith(each) for loc in self._bounds)), root)

    def _compare_with_crawl(self) -> None:
        run, site, whole_sitemap = self._run, self._site(), not self._run.gaps
        source = run.findings.source(site)
        crawler = Crawler(run, run.options, source)
        try:
            self._crawled = {request_key(page.url): page for pages in crawler.crawl(site) for page in pages}
        except SourceError as error:
            run.findings.add("crawl-incomplete", source, None, str(error))
            run.gaps.append(str(error))
            return
        unlisted = {key for key, page in self._crawled.items() if not page.skip}
        elsewhere = 0
        for rows in self._rows():
            for listed_in, line, loc, _ in rows.iter_rows():
                unlisted.discard(key := request_key(loc))
                if not (loc + "/").startswith(crawler.scope):
                    elsewhere += 1
                elif crawler.complete and key not in self._crawled and loc != site:
                    run.findings.add("page-orphan", listed_in, line, loc)
        for key in unlisted if whole_sitemap else ():
            run.findings.add("page-not-listed", source, None, self._crawled[key].url)
        remarks = {
            "The crawl is incomplete, so orphans cannot be told.": not crawler.complete,
            "The sitemap could not be read whole, so pages missing from it cannot be told.": not whole_sitemap,
            f"The crawl kept to {crawler.scope}; listed pages outside it: {elsewhere:,}.": elsewhere,
        }
        run.notes += [remark for remark, applies in remarks.items() if applies]


def _hreflang_difference(listed: str, page: Inspected) -> str | None:
    def links(pairs: Any) -> dict[tuple[str, str], str]:
        return {(code.lower().replace("_", "-"), request_key(href)): f"{code} {href}" for code, href in pairs}

    words = listed.split(" ")
    sitemap, own = links(zip(words[::2], words[1::2], strict=True)), links(page.alternates)
    sides = {"sitemap": sitemap.keys() - own.keys(), "page": own.keys() - sitemap.keys()}
    shown = [f"only the {side} has {(sitemap | own)[min(only)]}" for side, only in sides.items() if only]
    return "; ".join(shown) or None


def estimate(files: list[tuple[int, int, int]]) -> tuple[float | None, list[float] | None]:
    """The share of failing pages and its 95% interval, from each file's pages listed, judged and failed.

    A file weighs as much as it lists. The interval is Wilson's, at the effective size of that stratified sample.
    """
    total = sum(listed for listed, _, _ in files)
    if not total:
        return None, None
    rate = sum(listed / total * failed / judged for listed, judged, failed in files)
    spread = _Z**2 * sum((listed / total) ** 2 * (1 - judged / listed) / judged for listed, judged, _ in files)
    middle = (rate + spread / 2) / (1 + spread)
    margin = math.sqrt(max(0.0, spread * rate * (1 - rate)) + spread**2 / 4) / (1 + spread)
    return round(rate, 6), [round(max(0.0, middle - margin), 6), round(min(1.0, middle + margin), 6)]
