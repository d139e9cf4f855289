"""What many tests need: the command, loopback sites, and a reading of output that owes nothing to sitemill."""

import contextlib
import gzip
import os
import shutil
import subprocess
import sys
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner
from lxml import etree

from sitemill._cli import cli

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
BASE = "https://example.com"
NS = "http://www.sitemaps.org/schemas/sitemap/0.9"
COMMAND = [sys.executable, "-m", "sitemill"]


def need(present, what):
    """Skip for want of something outside the project, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not available")
    return present


def shared(path):
    need((SHARED / path).exists(), f"../shared/{path}")
    return SHARED / path


def program(name):
    return need(shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin"), name)


def run(*arguments, stdin=None):
    """The command, in this process. The result has exit_code, stdout and stderr."""
    return CliRunner().invoke(cli, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)


def spawn(*arguments, **how):
    """The command, as a process of its own."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **how)


def content(path):
    data = Path(path).read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def entries(path):
    """(loc, lastmod) of each entry of a urlset or an index."""
    return [(e.findtext("{*}loc"), e.findtext("{*}lastmod")) for e in etree.fromstring(content(path)).iterfind("{*}*")]


def set_files(folder):
    return [Path(folder, loc.rpartition("/")[2]) for loc, _ in entries(Path(folder, "sitemap.xml"))]


def set_entries(folder):
    return [entry for file in set_files(folder) for entry in entries(file)]


def set_locs(folder):
    return [loc for loc, _ in set_entries(folder)]


@cache
def schema(name="all.xsd"):
    return etree.XMLSchema(file=str(shared(f"schemas/{name}")))


def assert_valid(*paths):
    for path in paths:
        root = etree.fromstring(content(path))
        schema("siteindex.xsd" if root.tag.endswith("index") else "all.xsd").assertValid(root)


def urlset(*locs):
    return f'<urlset xmlns="{NS}">\n' + "".join(f"<url><loc>{loc}</loc></url>\n" for loc in locs) + "</urlset>\n"


def sitemapindex(*locs):
    return urlset(*locs).replace("urlset", "sitemapindex").replace("url>", "sitemap>")


class Site(ThreadingHTTPServer):
    """A loopback server. A route is a body, (status, headers, body), or a function of the request that gives either."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.requests = []

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        route = self.server.routes.get(self.path) or self.server.routes.get("*", (404, {}, "Not found"))
        route = route(self) if callable(route) else route
        status, headers, body = route if isinstance(route, tuple) else (200, {}, route)
        body = body.encode() if isinstance(body, str) else body
        kinds = {".xml": "application/xml", ".txt": "text/plain", ".gz": "application/gzip"}
        usual = {"Content-Type": kinds.get(Path(self.path).suffix, "text/html")}
        if isinstance(body, bytes):
            usual["Content-Length"], body = len(body), [body]
        self.send_response(status)
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
