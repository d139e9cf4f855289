import contextlib
import gzip
import http.client
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import quote
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.validate import validator

import pytest
import uvicorn
from support import BASE, COMMAND, ROOT, program, run, sitemapindex, urlset

import sitemill

KEY = "0123456789abcdef"
CHILD = urlset(*(f"{BASE}/{number}" for number in range(20_000))).encode()
PUBLIC = {
    "sitemap.xml": (sitemapindex(f"{BASE}/sitemap-1.xml", f"{BASE}/pages-1.txt").encode(), "application/xml"),
    "sitemap-1.xml": (CHILD, "application/xml"),
    "sitemap-2.xml.gz": (gzip.compress(CHILD), "application/gzip"),
    "de/карта.xml": (b"\xef\xbb\xbf<?xml version='1.0'?>\n<!-- a -->" + urlset(BASE).encode(), "application/xml"),
    "feed.xml": (b'<rss version="2.0"/>', "application/xml"),
    "pages-1.txt": (f"{BASE}/a\n".encode(), "text/plain; charset=utf-8"),
    "robots.txt": (b"User-agent: *\n", "text/plain; charset=utf-8"),
    f"{KEY}.txt": (f"{KEY}\n".encode(), "text/plain; charset=utf-8"),
}
PRIVATE = {
    "index.html": CHILD,
    "config.xml": b"<!-- <urlset> --><config><urlset/></config>",
    "passwords.txt": b"hunter2",
    "unlisted.txt": f"{BASE}/draft\n".encode(),
    "dump.gz": gzip.compress(b"DROP TABLE"),
    "broken.xml.gz": b"\x1f\x8bnot gzip",
    "changes.jsonl": b"{}",
    ".sitemill-staging/sitemap-1.xml": CHILD,
    ".draft.xml": CHILD,
    "../outside.xml": CHILD,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("served") / "public"
    for name, data in ({name: data for name, (data, _) in PUBLIC.items()} | PRIVATE).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    (root / "link.xml").symlink_to(root.parent / "outside.xml")
    (root / "folder.xml").mkdir()
    return root


@contextlib.contextmanager
def under_uvicorn(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def under_wsgiref(app):
    with make_server("127.0.0.1", 0, app, handler_class=Quiet) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextlib.contextmanager
def command(folder):
    with subprocess.Popen([*COMMAND, "serve", folder, "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.stderr.read(), process.wait()) == ("Interrupted.\n", 130)


def in_fastapi(folder, mount=None):
    from fastapi import FastAPI

    app = FastAPI()
    app.get("/own.xml")(lambda: "own")
    if mount:
        app.mount(mount, sitemill.asgi_app(folder))
    else:
        app.add_middleware(lambda inner: sitemill.asgi_app(folder, inner))
    return under_uvicorn(app)


def in_flask(folder, mount=None):
    from flask import Flask
    from werkzeug.middleware.dispatcher import DispatcherMiddleware

    app = Flask(__name__)
    app.get("/own.xml")(lambda: "own")
    if mount:
        app.wsgi_app = DispatcherMiddleware(app.wsgi_app, {mount: sitemill.wsgi_app(folder)})
    else:
        app.wsgi_app = sitemill.wsgi_app(folder, app.wsgi_app)
    return under_wsgiref(app)


DJANGO_PROJECT = """
import socket, sys, sitemill, uvicorn
from wsgiref.simple_server import make_server
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path

settings.configure(ROOT_URLCONF="__main__", ALLOWED_HOSTS=["*"])
urlpatterns = [path("own.xml", lambda request: HttpResponse("own"))]
if sys.argv[2] == "wsgi":
    server = make_server("127.0.0.1", 0, sitemill.wsgi_app(sys.argv[1], get_wsgi_application()))
    print(server.server_port, flush=True)
    server.serve_forever()
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
application = sitemill.asgi_app(sys.argv[1], get_asgi_application())
uvicorn.Server(uvicorn.Config(application, log_level="critical")).run([listener])
"""


@contextlib.contextmanager
def in_django(folder, interface):
    """In a process of its own, as Django's settings are global."""
    arguments = [sys.executable, "-c", DJANGO_PROJECT, folder, interface]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


ALONE = {
    "command": command,
    "asgi": lambda folder: under_uvicorn(sitemill.asgi_app(folder)),
    "wsgi": lambda folder: under_wsgiref(validator(sitemill.wsgi_app(folder))),
}
MOUNTED = {
    "fastapi": in_fastapi,
    "fastapi mount": lambda folder: in_fastapi(folder, "/"),
    "flask": in_flask,
    "django wsgi": lambda folder: in_django(folder, "wsgi"),
    "django asgi": lambda folder: in_django(folder, "asgi"),
}


@pytest.fixture(scope="module", params=ALONE)
def port(request, folder):
    with ALONE[request.param](folder) as port:
        yield port


def fetch(port, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path, headers={name.replace("_", "-"): text for name, text in headers.items()})
        response = connection.getresponse()
        response.body = response.read()
        return response


def replace(path, text, mtime_ns=None):
    draft = path.with_name(".new")
    draft.write_text(text)
    if mtime_ns:
        os.utime(draft, ns=(mtime_ns, mtime_ns))
    draft.replace(path)


def test_files_come_as_stored_with_their_labels(port):
    for name, (data, kind) in PUBLIC.items():
        got, head = (fetch(port, f"/{quote(name)}?x=1", method) for method in ("GET", "HEAD"))
        assert (got.status, got.body, got.headers["Content-Type"]) == (200, data, kind), name
        assert (got.headers["Cache-Control"], got.headers["Content-Encoding"]) == ("public, max-age=300", None)
        assert (head.headers["Content-Length"], head.headers["ETag"]) == (str(len(data)), got.headers["ETag"])


def test_nothing_else_can_be_fetched(port):
    odd = ["", "de", "de/", "link.xml", "folder.xml", "%2e%2e/outside.xml", "de/..%2f..%2foutside.xml", "a%00.xml"]
    for name in [*PRIVATE, *odd, "..%5coutside.xml", "%ff.xml", "sitemap.xml/a.xml", "n" * 300 + ".xml"]:
        assert fetch(port, "/" + name).status == 404, name
    assert fetch(port, "/outside.xml", Host="..").status == 404
    refused = fetch(port, "/sitemap.xml", "DELETE")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")


def test_gzip_on_request_but_never_twice(port):
    plain, packed = (fetch(port, "/sitemap-1.xml", Accept_Encoding=value) for value in ("gzip;q=0, *", "br, GZIP;q=.5"))
    assert (plain.body, gzip.decompress(packed.body), packed.headers["Content-Encoding"]) == (CHILD, CHILD, "gzip")
    assert plain.headers["Vary"] == packed.headers["Vary"] == "Accept-Encoding"
    assert plain.headers["ETag"] != packed.headers["ETag"]
    head = fetch(port, "/sitemap-1.xml", "HEAD", Accept_Encoding="gzip")
    assert head.headers["Content-Length"] == str(len(packed.body))
    stored = fetch(port, "/sitemap-2.xml.gz", Accept_Encoding="gzip")
    assert (gzip.decompress(stored.body), stored.headers["Content-Encoding"]) == (CHILD, None)


def test_conditional_requests(port):
    first = fetch(port, "/sitemap.xml")
    tag, date = first.headers["ETag"], first.headers["Last-Modified"]
    for status, headers in [
        (304, {"If_None_Match": f'"x", W/{tag}'}),
        (304, {"If_Modified_Since": date}),
        (200, {"If_None_Match": '"x"', "If_Modified_Since": date}),
        (200, {"If_Modified_Since": "Sun, 06 Nov 1994 08:49:37 GMT"}),
        (200, {"If_Modified_Since": "Sun, 06 Nov 99999999999999999999 08:49:37 GMT"}),
        (200, {"If_Modified_Since": "soon"}),
    ]:
        again = fetch(port, "/sitemap.xml", **headers)
        assert (again.status, bool(again.body), again.headers["ETag"]) == (status, status == 200, tag), headers


def test_a_rebuild_shows_at_once_even_within_the_same_second(port, folder):
    path, second = folder / "news.xml", 1_700_000_000 * 10**9
    replace(path, urlset(f"{BASE}/a"), second + 10**6)
    old = fetch(port, "/news.xml", Accept_Encoding="gzip").headers
    replace(path, urlset(f"{BASE}/b"), second + 10**8)
    for condition in ({"If_None_Match": old["ETag"]}, {"If_Modified_Since": old["Last-Modified"]}):
        assert b"/b<" in gzip.decompress(fetch(port, "/news.xml", Accept_Encoding="gzip", **condition).body)
    replace(path, "<secret/>")
    assert fetch(port, "/news.xml").status == 404
    path.unlink()
    assert fetch(port, "/news.xml").status == 404


def test_each_host_gets_its_own_set():
    sitemill.build(["https://a.example/1", "https://b.example/2"], "public", by_host=True)
    with ALONE["wsgi"]("public") as port:
        assert b"b.example/2" in fetch(port, "/sitemap-1.xml", Host="B.example:8000").body
        assert fetch(port, "/sitemap-1.xml", Host="c.example").status == 404


@pytest.mark.parametrize("options", [{"gzip": True}, {"format": "atom"}, {"index_name": "map.xml.gz"}], ids=str)
def test_whatever_a_build_publishes_is_served(options):
    pages = [sitemill.Page(f"/{number}", "2026-01-01") for number in range(4)]
    sitemill.build(pages, "public", base_url=BASE, max_urls=2, **options | {"format": "txt", "pattern": "old-N.txt"})
    sitemill.build(pages, "public", base_url=BASE, max_urls=2, allow_shrink=True, **options)
    with ALONE["wsgi"]("public") as port:
        for path in Path("public").iterdir():
            assert fetch(port, f"/{path.name}").body == path.read_bytes(), path


@pytest.mark.parametrize("framework", MOUNTED)
def test_mounted_at_the_root_beside_the_applications_own_routes(framework, folder):
    with MOUNTED[framework](folder) as port:
        got = fetch(port, "/sitemap-1.xml")
        assert (got.body, got.headers["Content-Type"]) == (CHILD, "application/xml")
        assert fetch(port, "/sitemap-1.xml", If_None_Match=got.headers["ETag"]).status == 304
        assert fetch(port, "/own.xml").body.strip(b'"') == b"own"
        assert fetch(port, "/passwords.txt").status == 404


@pytest.mark.parametrize("framework", [in_fastapi, in_flask])
def test_mounted_below_a_path(framework, folder):
    with framework(folder, "/sitemap") as port:
        assert fetch(port, "/sitemap/sitemap-1.xml").body == CHILD
        assert fetch(port, "/sitemap-1.xml").status == 404


def test_a_malformed_request_is_refused_quietly(folder):
    with command(folder) as port, socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET /\xff\x1b HTTP/1.1\r\n\r\n")
        assert b" 400 " in connection.recv(100)


def test_serving_never_loads_polars():
    code = "import sitemill, sys, sitemill._web.standalone; sitemill.asgi_app('.'); sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_command_refuses_a_missing_folder_and_a_busy_port(site):
    for arguments in (["missing"], ["s3://bucket"], [".", "--port", site.server_port]):
        result = run("serve", *arguments)
        assert (result.exit_code, result.stderr.count("\n")) == (2, 1)


# Every page of one build has the same mark, so a body that mixes two builds or lacks a page is seen.
WRK_SCRIPT = """
local threads = {}
function setup(thread) table.insert(threads, thread) end
bad, changes, turn = 0, 0, 0
function request()
  turn = turn + 1
  return wrk.format("GET", turn % 4 == 0 and "/sitemap.xml" or "/sitemap-1.xml")
end
function response(status, headers, body)
  if status ~= 200 then bad = bad + 1 return end
  if body:sub(-16) == "</sitemapindex>\\n" then return end
  local mark = body:match("<lastmod>(%d+)")
  local _, pages = body:gsub("<lastmod>" .. tostring(mark), "")
  if pages ~= 5000 or body:sub(-10) ~= "</urlset>\\n" then bad = bad + 1 end
  if mark ~= last then changes, last = changes + 1, mark end
end
function done(summary)
  local e = summary.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  print("result", errors + threads[1]:get("bad"), threads[1]:get("changes"))
end
"""


@pytest.mark.parametrize("server", ALONE)
def test_under_wrk_during_rebuilds_there_is_no_error_and_no_partial_body(server):
    def rebuild(number):
        pages = [sitemill.Page(f"/{page}", f"{2000 + number}-01-01") for page in range(5000)]
        sitemill.build(pages, "public", base_url=BASE)

    rebuild(0)
    Path("check.lua").write_text(WRK_SCRIPT)
    with ALONE[server]("public") as port:
        arguments = [program("wrk"), "-t1", "-c4", "-d60s", "--timeout=30s", "-scheck.lua", f"http://127.0.0.1:{port}"]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as wrk:
            try:
                for number in range(1, 11):
                    rebuild(number)
            finally:
                wrk.send_signal(signal.SIGINT)
            errors, changes = re.search(r"result\t(\d+)\t(\d+)", wrk.stdout.read()).groups()
    assert (int(errors), int(changes) >= 4) == (0, True)


def test_the_nginx_recipe_in_the_docs(folder, tmp_path):
    recipe = re.search(r"(?s)```nginx\n(.*?)```", (ROOT / "docs/serve.md").read_text())[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    temporary = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary}"
        f" server {{ listen 127.0.0.1:{port}; {recipe.replace('/srv/site', str(folder))} }} }}"
    )
    with subprocess.Popen([program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            while not Path("nginx.pid").exists() and nginx.poll() is None:
                time.sleep(0.01)
            for name in ("sitemap-1.xml", "sitemap-2.xml.gz"):
                got = fetch(port, f"/{name}", Accept_Encoding="gzip")
                assert (gzip.decompress(got.body), got.headers["Content-Type"]) == (CHILD, PUBLIC[name][1])
                assert got.headers["Content-Encoding"] == (None if name.endswith(".gz") else "gzip")
            assert fetch(port, "/.sitemill-staging/sitemap-1.xml").status == 404
        finally:
            nginx.terminate()
