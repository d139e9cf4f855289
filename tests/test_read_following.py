"""From an index to its children, on disk and over HTTP."""

import gzip
import itertools
import threading
import time
from pathlib import Path

import pytest
from reading import A, B, C, locs, rules
from support import BASE, run, serving, sitemapindex, urlset

import sitemill
from sitemill import Page, SourceError, Sources
from sitemill._formats.urlset import retired_stub
from sitemill._io import http
from sitemill._model import limits


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(http, "FIRST_PAUSE", 0.01)


def save(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


def outcome(source, **options):
    entries = sitemill.read(source, **options)
    return [page.loc for page in entries], rules(entries.report), entries.report.complete


@pytest.mark.parametrize("source", ["set", "set/sitemap.xml", Path("set")])
def test_children_are_found_beside_a_local_index(source):
    index = sitemapindex(f"{BASE}/maps/b.xml.gz", f"{BASE}/maps/de/sitemap.xml", f"{BASE}/maps/a%20a.txt")
    save({"set/sitemap.xml": index, "set/a a.txt": A, "set/b.xml.gz": urlset(B), "set/de/sitemap.xml": urlset(C)})
    assert outcome(source) == ([B, C, A], {}, True)


def test_children_are_kept_apart_from_pages():
    save({"sitemap.xml": sitemapindex(f"{BASE}/a.xml").replace("</loc>", "</loc><lastmod>2026-01-02</lastmod>")})
    entries = sitemill.read("sitemap.xml", follow=False)
    assert entries.children == [Page(f"{BASE}/a.xml", "2026-01-02")]
    assert list(entries) == []


def test_glob_reads_each_file_once_in_natural_order():
    save({"s-10.xml": urlset(B), "s-9.xml": urlset(A), "s.xml": sitemapindex(f"{BASE}/s-9.xml", f"{BASE}/s-10.xml")})
    assert outcome("*.xml") == ([A, B], {}, True)
    assert locs(Sources(["s.xml", "s-9.xml"])) == [A, B]


def test_folder_says_which_sitemaps_no_index_lists():
    save({"set/sitemap.xml": sitemapindex(f"{BASE}/a.xml"), "set/a.xml": urlset(A), "set/old.xml": urlset(B)})
    entries = sitemill.read("set")
    assert [page.loc for page in entries] == [A]
    assert "old.xml" in entries.report.notes[0]


def test_local_loops_and_repeats_are_caught():
    index = sitemapindex(*(f"{BASE}/{name}.xml" for name in ("a", "inner", "a")))
    inner = sitemapindex(f"{BASE}/sitemap.xml", f"{BASE}/b.xml")
    save({"sitemap.xml": index, "inner.xml": inner, "a.xml": urlset(A), "b.xml": urlset(B)})
    assert outcome("sitemap.xml") == ([A, B], {"index-nested": 2, "child-repeated": 1}, True)


@pytest.mark.parametrize("child", ["../private.xml", "%2e%2e%2fprivate.xml", "file://{}/private.xml", "link.xml"])
def test_index_never_leads_out_of_its_folder(tmp_path, child):
    save({"set/sitemap.xml": sitemapindex(child.format(tmp_path)), "private.xml": urlset(A)})
    Path("set/link.xml").symlink_to(tmp_path / "private.xml")
    assert outcome("set/sitemap.xml") == ([], {"child-missing": 1}, False)


@pytest.mark.parametrize("content", [None, "", "<!doctype html><title>Oops</title>", urlset(B)[:-20], '{"error": 1}'])
def test_unreadable_child_is_reported_and_the_rest_read(content):
    save({"sitemap.xml": sitemapindex(*(f"{BASE}/{n}.xml" for n in "abc")), "a.xml": urlset(A), "c.xml": urlset(C)})
    save({} if content is None else {"b.xml": content})
    listed = run("list", "sitemap.xml")
    assert (listed.exit_code, listed.stdout.split()) == (1, [A, C])
    assert run("merge", "sitemap.xml", "--out", "all.xml").exit_code == 2
    assert not Path("all.xml").exists()
    assert run("merge", "sitemap.xml", "--out", "all.xml", "--allow-partial").exit_code == 0
    assert locs("all.xml") == [A, C]


def publish(site, **children):
    site.routes["/sitemap.xml"] = sitemapindex(*(f"{site.url}/{name}.xml" for name in children))
    site.routes |= {f"/{name}.xml": route for name, route in children.items()}
    return site.url + "/sitemap.xml"


def test_children_are_fetched_at_once_and_given_in_order(site):
    last_asked = threading.Event()
    index = publish(
        site,
        a=lambda _: urlset(A) if last_asked.wait(5) else (404, {}, ""),
        b=(200, {"Content-Encoding": "gzip"}, gzip.compress(urlset(B).encode())),
        c=lambda _: last_asked.set() or urlset(C),
    )
    assert outcome(index) == ([A, B, C], {}, True)
    assert [frame["sitemap"].to_list() for frame in sitemill.read(site.url + "/c.xml").frames()] == [
        [site.url + "/c.xml"]
    ]


def test_retry_waits_as_long_as_asked(site):
    times = []

    def busy_at_first(_):
        times.append(time.monotonic())
        return urlset(A) if times[1:] else (503, {"Retry-After": "1"}, "")

    assert locs(publish(site, a=busy_at_first)) == [A]
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ((404, {}, "Gone"), "HTTP 404"),
        ((500, {}, "Oops"), "HTTP 500"),
        ("<html><title>Log in</title></html>", 'HTML page ("Log in")'),
        ((200, {"Content-Length": 999}, urlset(B)), "broke off"),
        ((302, {"Location": "/b.xml"}, ""), "loop"),
        ((302, {"Location": "file:///sitemap.xml"}, ""), "not an http"),
    ],
)
def test_failing_child_is_named_with_its_cause(site, route, cause):
    entries = sitemill.read(publish(site, a=urlset(A), b=route, c=urlset(C)))
    assert [page.loc for page in entries] == [A, C]
    [sample] = entries.report.findings[0].samples
    assert (sample.source, cause in sample.value, entries.report.complete) == (site.url + "/b.xml", True, False)
    with pytest.raises(SourceError, match=r"cannot read .*/b\.xml"):
        locs(site.url + "/b.xml")


def test_loops_and_repeats_are_caught_after_redirects(site):
    index = publish(site, a=urlset(A), b=(301, {"Location": "/a.xml"}, ""), c=(301, {"Location": "/sitemap.xml"}, ""))
    assert outcome(index) == ([A], {"child-repeated": 1, "index-nested": 1}, True)


def test_endless_chain_of_indexes_ends(site):
    site.routes["*"] = lambda request: sitemapindex(f"{site.url}{request.path}x")
    assert not outcome(site.url + "/sitemap.xml")[2]
    assert len(site.requests) == limits.MAX_INDEX_DEPTH + 1


def test_endless_response_is_refused(site, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_BYTES", 1 << 20)
    site.routes["/sitemap.xml"] = lambda _: (200, {}, itertools.repeat(f"{A}\n".encode() * 1000))
    with pytest.raises(SourceError, match="larger than"):
        locs(site.url + "/sitemap.xml")


def test_listed_address_may_not_lead_to_another_private_host(site):
    with serving() as other:
        other.routes["/a.xml"] = urlset(A)
        site.routes["/sitemap.xml"] = sitemapindex(other.url + "/a.xml")
        save({"index.xml": site.routes["/sitemap.xml"]})
        for source in (site.url + "/sitemap.xml", "index.xml"):
            assert outcome(source) == ([], {"source-unreadable": 1}, False)
        assert not other.requests


def test_downloaded_database_is_never_queried(site):
    site.routes["/sitemap.xml"] = b"SQLite format 3\0"
    with pytest.raises(SourceError, match="only from a local file"):
        locs(site.url + "/sitemap.xml", query="select 1")


def test_site_is_read_through_robots_txt(site):
    site.routes = {"/a.xml": urlset(A), "/b.txt": B, "/sitemap.xml": urlset(C)}
    site.routes["/robots.txt"] = f"Sitemap: {site.url}/a.xml\nsitemap: /gone.xml\nSitemap: {site.url}/b.txt\n"
    assert outcome(site.url) == ([A, B], {"source-unreadable": 1}, False)


@pytest.mark.parametrize("folder", ["", "/docs", "/docs/"])
def test_site_without_robots_txt_is_tried_at_the_usual_paths(site, folder):
    site.routes = {"*": "<html><title>Home</title></html>", folder.rstrip("/") + "/wp-sitemap.xml": urlset(A)}
    assert outcome(site.url + folder) == ([A], {}, True)


def test_site_without_a_sitemap_says_what_was_tried(site):
    with pytest.raises(SourceError, match=r"robots\.txt names no sitemap.*sitemap_index\.xml"):
        locs(site.url)


def test_password_is_sent_and_never_shown(site):
    index = publish(site, a=urlset(A), b=(404, {}, ""))
    listed = run("list", index.replace("//", "//user:hunter2@"), "--format", "csv", "--report", "report.json")
    assert all(request.headers["Authorization"] for request in site.requests)
    assert A in listed.stdout
    assert "hunter2" not in listed.output + Path("report.json").read_text()


def test_retired_file_saved_as_utf16_is_not_read_as_part_of_the_set(tmp_path):
    (tmp_path / "sitemap-1.xml").write_text(urlset("https://example.com/a"))
    (tmp_path / "sitemap-2.xml").write_text(retired_stub("sitemap.xml", "2026-01-01").decode(), encoding="utf-16")
    assert [file.urls for file in sitemill.check(tmp_path).files] == [1]
