"""A static site against selectolax alone, and its audit and crawl on loopback nginx against Scrapy."""

import contextlib
import random
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from harness import SITEMILL, Case, emptied, peer_python

CONNECTIONS = 32
WORDS = "green black white oolong leaf pot cup water harvest garden spring roast aroma steep smoke river".split()  # noqa: SIM905

PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tea {number}</title><meta name="description" content="{summary}">
<meta property="og:title" content="Tea {number}">
<meta name="robots" content="{robots}"><meta property="article:modified_time" content="2026-{month:02}-{day:02}">
<link rel="canonical" href="{path}"><link rel="stylesheet" href="/site.css"><link rel="icon" href="/icon.png">
<script src="/site.js" defer></script></head>
<body><header><nav><ul>{menu}</ul></nav></header>
<main><h1>Tea {number}</h1><img src="/images/{number}.jpg" alt="Tea">{text}<ul>{related}</ul></main></body></html>
"""

SELECTOLAX = """
import os, sys
from selectolax.lexbor import LexborHTMLParser
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        if name.endswith(".html"):
            with open(os.path.join(folder, name), "rb") as file:
                LexborHTMLParser(file.read())
"""

SCRAPY = """
import sys
import scrapy
from scrapy.crawler import CrawlerProcess

job, url, connections, expected = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
indexable = []

def judge(response):
    robots = response.xpath('//meta[@name="robots"]/@content').get("") + str(response.headers.get("X-Robots-Tag"))
    canonical = response.urljoin(response.xpath('//link[@rel="canonical"]/@href').get(""))
    if response.status == 200 and "noindex" not in robots and canonical == response.url:
        indexable.append((response.url, response.xpath('//meta[@property="article:modified_time"]/@content').get()))

class Audit(scrapy.spiders.SitemapSpider):
    name, sitemap_urls = "audit", [url + "sitemap.xml"]

    def parse(self, response):
        judge(response)

class Crawl(scrapy.Spider):
    name, start_urls, seen = "crawl", [url], {url}

    def parse(self, response):
        judge(response)
        for href in response.xpath('//a[not(@rel="nofollow")]/@href').getall():
            link = response.urljoin(href)
            if link.startswith(url) and link not in self.seen:  # Far quicker than Scrapy's own duplicate filter.
                self.seen.add(link)
                yield scrapy.Request(link, dont_filter=True)

process = CrawlerProcess({
    "CONCURRENT_REQUESTS": connections, "CONCURRENT_REQUESTS_PER_DOMAIN": connections, "DOWNLOAD_DELAY": 0,
    "ROBOTSTXT_OBEY": True, "COOKIES_ENABLED": False, "TELNETCONSOLE_ENABLED": False, "LOG_LEVEL": "ERROR",
})
process.crawl({"audit": Audit, "crawl": Crawl}[job])
process.start()
assert len(indexable) == expected, len(indexable)
"""

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; types {{ text/html html; application/xml xml; text/plain txt; }}
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server {{ listen 127.0.0.1:{port}; root www; }}
}}
"""


def write_site(folder: Path, pages: int) -> int:
    """Pages of about 9 kB with 40 links each. Returns how many are indexable."""
    chance = random.Random(1)

    def path(number: int) -> str:
        return f"/{WORDS[number % len(WORDS)]}/tea-{number}/" if number else "/"

    def items(numbers: list[int]) -> str:
        return "".join(f'<li class="item"><a href="{path(n % pages)}">Tea {n % pages}</a></li>' for n in numbers)

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS, k=count))

    for number in range(pages):
        page = PAGE.format(
            number=number,
            path=path(number),
            summary=words(20),
            robots="noindex" if number % 100 == 99 else "index, follow",
            month=number % 12 + 1,
            day=number % 28 + 1,
            menu=items(list(range(30))),
            related=items([*range(5 * number + 1, 5 * number + 6), *chance.choices(range(pages), k=5)]),
            text="".join(f"<h2>{words(3)}</h2><p>{words(40)} <em>{words(2)}</em> {words(30)}</p>" for _ in range(12)),
        )
        file = folder / path(number)[1:] / "index.html"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page)
    return pages - pages // 100


@contextlib.contextmanager
def nginx(folder: Path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (folder / "nginx.conf").write_text(NGINX.format(port=port))
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-p", folder.resolve(), "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while not (folder / "nginx.pid").exists() and server.poll() is None:
                time.sleep(0.01)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


def cases(work: Path, scale: float):
    folder, pages = work / "pages", max(100, int(20_000 * scale))
    site, out = folder / "www", folder / "out"
    shutil.rmtree(folder, ignore_errors=True)
    indexable = write_site(site, pages)
    yield Case(
        f"Build, {pages:,} static pages",
        [*SITEMILL, "build", site, "--base-url", "https://shop.example", "--out", out],
        "selectolax, parsing only",
        [sys.executable, "-c", SELECTOLAX, site],
        0.5,
        before=emptied(out),
    )
    scrapy = [peer_python(work, "scrapy"), "-c", SCRAPY]
    with nginx(folder) as url:
        (site / "robots.txt").write_text(f"User-agent: *\nDisallow: /cart\nSitemap: {url}sitemap.xml\n")
        subprocess.run([*SITEMILL, "build", site, "--base-url", url, "--out", site], check=True, capture_output=True)
        for name, job, ours in [
            ("check --live", "audit", ["check", url + "sitemap.xml", "--live", "--fail-on", "warning"]),
            ("crawl", "crawl", ["crawl", url]),
        ]:
            yield Case(
                f"{name}, {pages:,} pages",
                [*SITEMILL, *ours, "--connections", str(CONNECTIONS)],
                "Scrapy",
                [*scrapy, job, url, str(CONNECTIONS), str(indexable)],
                3,
            )
