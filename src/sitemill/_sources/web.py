"""Sitemaps over HTTP: downloading them, and finding those of a site."""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future

from .._clean.urls import origin_of
from .._io.http import Client, Response
from .._io.robots import fetch_robots
from .._io.streams import Unpacked, chunks_of
from .._model import limits
from .._model.errors import SourceError
from .xml_scanner import SITEMAP_TAG

USUAL_PATHS = (
    "sitemap.xml",
    "sitemap_index.xml",
    "sitemap-index.xml",
    "wp-sitemap.xml",
    "sitemap.xml.gz",
    "sitemap.txt",
)


def download(client: Client, url: str, spill_dir: str | None) -> Future[Response]:
    async def fetch() -> Response:
        body = tempfile.SpooledTemporaryFile(8 * limits.MEBIBYTE, dir=spill_dir)  # noqa: SIM115
        try:
            return await client.follow(url, into=body, most=limits.MAX_DOWNLOAD_BYTES)
        except BaseException:
            body.close()
            raise

    return client.start(fetch())


def downloads(client: Client, urls: Iterable[str], spill_dir: str | None) -> Iterator[Future[Response]]:
    """In order, with a few more under way."""
    started: deque[Future[Response]] = deque()
    for url in urls:
        started.append(download(client, url, spill_dir))
        if len(started) > client.connections:
            yield started.popleft()
    yield from started


def holds_sitemap(response: Response) -> bool:
    """Many sites answer any address with their home page."""
    try:
        head = Unpacked(chunks_of(response.body)).head if response.ok else b""
    except SourceError:
        return True
    finally:
        response.body.seek(0)
    return bool(SITEMAP_TAG.search(head)) or head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"http")


def discover(client: Client, site: str, spill_dir: str | None) -> list[str]:
    """The sitemaps that robots.txt names, or else the first that answers at a usual path."""
    folder, origin = site.rstrip("/") + "/", origin_of(site)
    robots = client.start(fetch_robots(client, origin)).result()
    named = [origin + url if url.startswith("/") else url for url in dict.fromkeys(robots.sitemaps)]
    if named := [url for url in named if folder == origin + "/" or url.startswith(folder)]:
        return named
    for path in USUAL_PATHS:
        response = download(client, folder + path, spill_dir).result()
        with response.body:
            if holds_sitemap(response):
                return [folder + path]
            if response.transient or response.status in (401, 403):
                raise SourceError(f"{path} answers HTTP {response.status}")
    raise SourceError(f"robots.txt names no sitemap, and there is none at {', '.join(USUAL_PATHS)}")
