"""Fetching pages politely and judging each answer. Crawls, live checks and verified builds share it."""

import asyncio
import codecs
import contextlib
import re
import time
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from datetime import UTC, datetime

from .._clean.urls import origin_of
from .._io.http import AGENT, ATTEMPTS, LONGEST_PAUSE, FetchError, Response, http_time
from .._io.media import ASSET_TYPES
from .._io.robots import Robots, fetch_robots
from .._io.store import HTTP_URL
from .._io.streams import GZIP_MAGIC, Unpacked
from .._model.errors import SourceError
from .._model.limits import MAX_PAGE_BYTES
from .._rows.run import Run
from .html import Headers, Inspected, inspect_page

UNKNOWN = "page-unknown"
PAGES_AT_ONCE = 500
FAILURES_IN_A_ROW = 20
ECHO_SECONDS = 60


@dataclass
class _Host:
    robots: Robots
    slots: asyncio.Semaphore
    closed: str | None = None  # Why nothing more is asked of it.
    failures: int = 0


class Visitor:
    def __init__(self, run: Run, stage: str, *, links: bool = False, images: bool = False) -> None:
        self._run, self._stage, self._links, self._images = run, stage, links, images
        self._client = run.client
        self._hosts: dict[str, asyncio.Task[_Host]] = {}
        self._visited = 0

    def visit(self, urls: Sequence[str], total: int | None = None) -> list[Inspected]:
        """A verdict on each address, in order. Redirects are reported, not followed."""

        async def visit_all(some: Sequence[str]) -> list[Inspected]:
            return await asyncio.gather(*map(self._visit, some))

        pages = []
        for start in range(0, len(urls), PAGES_AT_ONCE):
            work = self._client.start(visit_all(urls[start : start + PAGES_AT_ONCE]))
            while wait([work], timeout=0.2).not_done:
                self._run.progress(self._stage, self._visited, total)
            pages += work.result()
            self._run.progress(self._stage, self._visited, total)
        return pages

    def robots(self, url: str) -> Robots:
        return self._client.start(self._host(url)).result().robots

    async def _host(self, url: str) -> _Host:
        origin = origin_of(url)
        if origin not in self._hosts:
            self._hosts[origin] = asyncio.create_task(self._meet(origin))
        return await self._hosts[origin]

    async def _meet(self, origin: str) -> _Host:
        robots = await fetch_robots(self._client, origin)
        # More slots than connections, so that a page that waits to be tried again does not idle one.
        host = _Host(robots, asyncio.Semaphore(2 * self._client.connections))
        delay = 0 if self._run.options.ignore_crawl_delay else robots.crawl_delay(AGENT)
        if robots.problem:  # RFC 9309: nothing may be fetched then.
            host.closed = f"robots.txt is unreachable: {robots.problem}"
        elif delay > LONGEST_PAUSE:
            host.closed = f"robots.txt asks for {delay:g} seconds between requests; see --ignore-crawl-delay"
        elif delay > 0:
            self._client.slow_down(origin, delay)
            note = f"{origin} asks for {delay:g} s between requests; --ignore-crawl-delay lifts that."
            if note not in self._run.notes:
                self._run.notes.append(note)
        return host

    async def _visit(self, url: str) -> Inspected:
        host = await self._host(url)
        page = forbidden(url, host.robots)
        if not page:
            async with host.slots:
                page = Inspected(url, UNKNOWN, host.closed) if host.closed else await self._fetch(url, host)
        self._visited += 1
        return page

    async def _fetch(self, url: str, host: _Host) -> Inspected:
        attempts = ATTEMPTS if host.failures < FAILURES_IN_A_ROW else 1
        try:
            response = await self._client.request(url, attempts, most=MAX_PAGE_BYTES, cut=True, html_only=True)
            if (response.retry_after or 0) > LONGEST_PAUSE:
                host.closed = f"the server asked for a pause of {response.retry_after:,.0f} seconds"
            page = judge(url, response, links=self._links, images=self._images)
        except SourceError as error:
            page = Inspected(url, UNKNOWN, str(error))
        host.failures = host.failures + 1 if page.skip == UNKNOWN else 0
        # One broken section is no reason to stop, but a site whose robots.txt fails too is down.
        suspect = host.failures and host.failures % FAILURES_IN_A_ROW == 0 and not host.closed
        if suspect and (problem := (await fetch_robots(self._client, origin_of(url))).problem):
            host.closed = f"the site stopped answering: {problem}"
        return page


def forbidden(url: str, robots: Robots) -> Inspected | None:
    """The verdict on a page that robots.txt keeps from engines, or only from us."""
    if robots.blocks(url):
        return Inspected(url, "page-blocked", "robots.txt")
    return Inspected(url, UNKNOWN, f"robots.txt does not let {AGENT} fetch it") if robots.blocks(url, AGENT) else None


def judge(url: str, response: Response, *, links: bool, images: bool) -> Inspected:
    status = f"HTTP {response.status}"
    if response.transient:
        return Inspected(url, UNKNOWN, status)
    try:
        if target := response.location:
            return Inspected(url, "page-redirects", f"{status} to {target}", target)
    except FetchError as error:
        return Inspected(url, "page-error", str(error))
    if not response.ok or response.status == 204:
        return Inspected(url, "page-error", status)
    if re.match(ASSET_TYPES, response.content_type):
        return Inspected(url, "page-not-a-document", response.content_type)
    headers = Headers(
        response.all("X-Robots-Tag"), ", ".join(response.all("Link")), response.headers.get("Refresh", "")
    )
    page = inspect_page(response.url, _html(response), headers, links=links, images=images)
    page.url, page.lastmod = url, page.lastmod or _last_modified(response)
    return page


def _html(response: Response) -> bytes:
    data = response.body.read()
    if data.startswith(GZIP_MAGIC):
        chunks, data = iter(Unpacked([data])), b""
        while len(data) < MAX_PAGE_BYTES and (chunk := next(chunks, None)):
            data += chunk
    elif data and (packing := response.headers.get("Content-Encoding", "").lower()) in ("br", "zstd", "deflate"):
        raise FetchError(f"it is compressed with {packing}, which was not asked for")
    charset = re.search(r"""(?i)charset=["']?([\w-]+)""", response.headers.get("Content-Type", ""))
    if charset and not data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with contextlib.suppress(LookupError, UnicodeError):  # The header outranks a <meta>; a byte-order mark, both.
            return codecs.BOM_UTF8 + data.decode(charset[1], "replace").encode(errors="replace")
    return data


def _last_modified(response: Response) -> str | None:
    """Many servers give the time at which they, or the cache before them, made the answer. That is not a lastmod."""
    modified = http_time(response.headers.get("Last-Modified", ""))
    if modified is None:
        return None
    answered = http_time(response.headers.get("Date", "")) or time.time()
    age = response.headers.get("Age", "")
    cached = answered - int(age[:12]) if age.isdecimal() else answered
    if modified > answered - ECHO_SECONDS or abs(modified - cached) < ECHO_SECONDS or modified < 0:
        return None
    return datetime.fromtimestamp(modified, UTC).isoformat()


def trust_typed(run: Run, *urls: str | None) -> None:
    """Let these addresses, which the user typed, be private and get the user's headers."""
    for url in urls:
        if url and HTTP_URL.match(url):
            run.client.trust(url)
