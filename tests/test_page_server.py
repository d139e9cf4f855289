"""The page's server, without a browser: what it refuses, and what it leaves behind."""

import gzip
import http.client
import json
import signal
import socket
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browsing import page_server
from support import BASE, sitemapindex, spawn, urlset

from sitemill._model.options import OPTIONS
from sitemill._web.order import MAX_UPLOAD_BYTES, OFFERED, Order

PAGES = f"{BASE}/a\n{BASE}/b\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with page_server(tmp_path_factory.mktemp("server")) as started:
        yield started


def connect(server):
    return closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60))


def call(server, path, body=None, method=None, **headers):
    with connect(server) as connection:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method or ("POST" if body else "GET"), path, body, named)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def order(files=None, addresses=(), mode="split", fetch=True, **options):
    data = {name: text.encode() if isinstance(text, str) else text for name, text in (files or {}).items()}
    side = {"addresses": addresses, "files": [{"name": name, "size": len(body)} for name, body in data.items()]}
    line = json.dumps({"mode": mode, "options": options, "fetch": fetch, "input": side})
    return b"".join([line.encode(), b"\n", *data.values()])


def job(server, *arguments, **options):
    return json.loads(call(server, "/jobs", order(*arguments, **options))[2].splitlines()[-1])


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("path", ["/limits.json", "/jobs"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_other_sites_are_refused(server, path, headers):
    assert call(server, path, order({"a": PAGES}) if path == "/jobs" else None, **headers)[0] == 403


def test_it_answers_as_localhost_under_a_strict_policy(server):
    host = f"localhost:{urlsplit(server.url).port}"
    status, headers, _ = call(server, "/", Host=host, Origin=f"http://{host}")
    assert status == 200
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in headers["Content-Security-Policy"]


def test_it_listens_on_loopback_only(server):
    listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if " 0A " in line]
    port = f":{urlsplit(server.url).port:04X}"
    assert [address for address in listening if address.endswith(port)] == [f"0100007F{port}"]


def test_a_taken_port_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = spawn("ui", "--no-browser", "--port", taken.getsockname()[1])
    assert result.returncode == 2
    assert "is taken" in result.stderr


def test_an_address_is_never_a_path_or_a_database(server, tmp_path):
    for address in (tmp_path / "a.txt", tmp_path.as_uri(), f"sqlite:///{tmp_path}/a.db", "-", "*"):
        assert "must start with http" in job(server, addresses=[str(address)])["error"]


def test_pasted_paths_are_only_rows(server, tmp_path):
    (tmp_path / "private.txt").write_text(PAGES)
    outcome = job(server, {"pasted text": f"{tmp_path}/private.txt\n{tmp_path}/*.txt\n{BASE}/mine"})
    assert (outcome["result"]["written"], outcome["result"]["skipped"]) == (1, 2)


def test_no_option_names_a_file_or_a_query(server):
    assert not [name for name in OFFERED if OPTIONS[name].kind in ("path", "python")]
    for name in ("query", "rejects", "report", "spill_dir", "previous"):
        assert "has no option" in job(server, {"a": PAGES}, **{name: "x"})["error"]


@pytest.mark.parametrize("option", ["pattern", "index_name"])
def test_output_names_stay_in_the_job(server, option):
    assert "file name" in job(server, {"a": PAGES}, **{option: "../../out-N.xml"})["error"]


def test_an_uploaded_index_reaches_no_local_file(server, tmp_path):
    private = tmp_path / "private.xml"
    private.write_text(urlset(f"{BASE}/private"))
    (beside := server.temporary / "beside.xml").write_text(urlset(f"{BASE}/private"))
    locs = (private, private.as_uri(), "../../../beside.xml", "..%2f..%2f..%2fbeside.xml", "beside.xml")
    alone = job(server, {"sitemap.xml": sitemapindex(*locs)}, allow_partial=True)
    files = {"sitemap.xml": sitemapindex("own.xml", *locs), "own.xml": urlset(f"{BASE}/own")}
    with_child = job(server, files, allow_partial=True)["result"]
    beside.unlink()
    assert alone["result"]["read"] == 0
    assert with_child["read"] == 1
    assert {finding["rule"]: finding["count"] for finding in with_child["findings"]}["child-missing"] == len(locs)


def test_an_index_is_fetched_only_on_request_and_only_from_a_typed_private_host(server, site):
    site.routes = {"/1.xml": urlset(f"{BASE}/1"), "/typed.xml": urlset(f"{BASE}/typed")}
    index = {"sitemap.xml": sitemapindex(f"{site.url}/1.xml")}
    assert job(server, index, [f"{site.url}/typed.xml"], fetch=False)["children"]["count"] == 1
    assert "private address" in job(server, index)["error"]
    assert not site.requests
    assert job(server, index, [f"{site.url}/typed.xml"])["result"]["written"] == 2


def test_a_database_file_is_not_queried(server, site):
    with closing(sqlite3.connect("pages.db")) as database:
        database.executescript(f"CREATE TABLE pages AS SELECT '{BASE}/private' AS loc")
    site.routes["/sitemap.xml"] = data = Path("pages.db").read_bytes()
    for body in (data, gzip.compress(data)):
        assert "is a database" in job(server, {"pages.csv": body})["error"]
    assert job(server, addresses=[f"{site.url}/sitemap.xml"]).keys() == {"error", "id"}


def test_file_names_are_made_plain_and_distinct():
    names = ["../../a.xml", "C:\\b.xml", "s.xml.gz", "S.xml.gz", "..", "nul.txt", "é" * 300 + ".csv"]
    parsed = Order.parse(order(dict.fromkeys(names, "")))
    expected = ["_.._a.xml", "C__b.xml", "s.xml.gz", "S (2).xml.gz", "file", "_nul.txt", "é" * 98 + ".csv"]
    assert [upload.path for upload in parsed.uploads] == expected


def test_an_upload_is_never_imported(server, tmp_path):
    module = f"open({str(tmp_path / 'ran')!r}, 'w')"
    job(server, {"book.xlsx": b"PK\x03\x04", "fastexcel.py": module})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "body",
    [b"no json\n", b"[]\n", b'{"mode": "build"}\n', order(), order({"a": PAGES})[:-3], order({"a": "a"}, max_urls="x")],
)
def test_bad_requests_get_one_line(server, body):
    status, _, answer = call(server, "/jobs", body)
    assert status == 400
    assert "\n" not in json.loads(answer)["error"]


def test_too_much_is_refused_before_it_is_sent(server):
    line = json.dumps({"mode": "split", "input": {"files": [{"name": "a", "size": MAX_UPLOAD_BYTES + 1}]}})
    status, _, answer = call(server, "/jobs", f"{line}\n")
    assert status == 413
    assert "2 GB" in json.loads(answer)["error"]


def test_only_a_results_own_files_are_served(server):
    result = f"/results/{job(server, {'a': PAGES})['id']}"
    assert call(server, f"{result}/files/sitemap-1.xml")[0] == 200
    for path in (f"{result}/files/..%2Foutcome.json", f"{result}/outcome.json", "/..%2Fui.py", "/missing.js"):
        assert call(server, path)[0] == 404
    call(server, result, method="DELETE")
    assert call(server, f"{result}/files/sitemap-1.xml")[0] == 404
    assert not list(server.temporary.rglob(result.rpartition("/")[2]))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_in_mid_job_leaves_nothing(tmp_path, site, stop):
    release = threading.Event()
    site.routes["*"] = lambda _: release.wait(60) and ""
    with page_server(tmp_path) as server, connect(server) as connection:
        connection.request("POST", "/jobs", order({"a": PAGES}, [f"{site.url}/slow.xml"]))
        eventually(lambda: site.requests)
        assert "a" in server.stored()
        server.process.send_signal(stop)
        assert server.process.wait(10) == 0
    release.set()
    assert not list(tmp_path.iterdir())
