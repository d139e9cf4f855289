import gzip
import json
import subprocess
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from support import COMMAND, run, serving, set_entries, set_locs

import sitemill
from sitemill._io import http
from sitemill._sources import crawl as crawler


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(http, "FIRST_PAUSE", 0.001)


def links(*hrefs):
    return "".join(f'<a href="{href}">link</a>' for href in hrefs)


def moved(target):
    return 301, {"Location": target}, ""


def crawl(site, start="/", **options):
    found = sitemill.crawl(site.url + start, **options)
    return [page.loc.removeprefix(site.url) for page in found], found.report


def fetched(site):
    return [request.path for request in site.requests]


def test_every_kind_of_page(site):
    site.routes = {
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/": links(
            "/a#top", "a?utm_source=x", "/%61", "/old", "/gone", "/private", "/hidden", "/copy", "/closed", "/based/"
        )
        + links("/a;jsessionid=1", "/logo.png", "/image", "/paper.pdf", "/loop", "mailto:a@example.com", "/packed")
        + '<a rel="nofollow" href="/unfollowed">',
        "/a": links("/"),
        "/old": moved("/new"),
        "/loop": moved("/loop"),
        "/hidden": '<meta name="robots" content="noindex">' + links("/behind-hidden"),
        "/copy": '<link rel="canonical" href="/original">',
        "/closed": (200, {"X-Robots-Tag": "nofollow"}, links("/unfollowed")),
        "/based/": '<base href="/elsewhere/">' + links("b"),
        "/image": (200, {"Content-Type": "image/png"}, "PNG"),
        "/paper.pdf": (200, {"Content-Type": "application/pdf"}, links("/unfollowed")),
        "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(links("/unpacked").encode())),
        **dict.fromkeys(["/new", "/behind-hidden", "/original", "/elsewhere/b", "/unpacked", "/unfollowed"], "Tea"),
    }
    pages, report = crawl(site)
    assert (
        " ".join(pages)
        == "/ /a /closed /based/ /paper.pdf /packed /new /original /behind-hidden /elsewhere/b /unpacked"
    )
    assert {finding.rule: finding.count for finding in report.findings} == {
        "page-redirects": 2,
        **dict.fromkeys(
            ["page-error", "page-blocked", "page-noindex", "page-canonical-elsewhere", "page-not-a-document"], 1
        ),
    }
    assert (report.read, report.written, report.skipped, report.complete) == (18, 11, 7, True)
    assert len(fetched(site)) == len(set(fetched(site)))
    assert not {"/private", "/logo.png"} & set(fetched(site))
    assert f"linked from {site.url}/" in next(f for f in report.findings if f.rule == "page-error").samples[0].value


def test_the_command_prints_lines_that_build_reads(site):
    head = '<title>Чай</title><meta name="last-modified" content="1 March 2026"><link rel=alternate hreflang=ru href=/>'
    site.routes["/"] = (200, {"Content-Type": "text/html; charset=koi8-r"}, f"{head}<img src=a.png>".encode("koi8-r"))
    result = run("crawl", site.url, "--images")
    home = site.url + "/"
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {
        "loc": home,
        "lastmod": "2026-03-01",
        "alternates": [{"rel": "alternate", "hreflang": "ru", "href": home}],
        "images": [{"loc": home + "a.png"}],
        "title": "Чай",
    }
    assert run("build", "-", "--out", "out", stdin=result.stdout).exit_code == 0
    assert set_entries("out") == [(home, "2026-03-01")]


def test_last_modified_counts_unless_it_echoes_the_request(site):
    def modified(ago, **more):
        return lambda _: (200, {"Last-Modified": formatdate(time.time() - ago, usegmt=True), **more}, "")

    site.routes = {
        "/": (200, {"Last-Modified": "Sun, 01 Mar 2026 10:00:00 GMT"}, links("echo", "cached", "ahead", "junk")),
        "/echo": modified(1),
        "/cached": modified(3000, Age=3000),
        "/ahead": modified(-3600),
        "/junk": (200, {"Last-Modified": "Sun, 01 Mar 99999999999 10:00:00 GMT", "Age": "²"}, ""),
    }
    assert [page.lastmod for page in sitemill.crawl(site.url)] == ["2026-03-01T10:00:00+00:00", None, None, None, None]


def test_the_crawl_keeps_to_its_host_and_folder(site):
    with serving() as other:
        site.routes = {"/docs": moved("/docs/"), "/docs/": links("a", "/blog/", other.url, "away"), "*": "Tea"}
        site.routes["/docs/away"] = moved(other.url + "/docs/")
        assert crawl(site, "/docs")[0] == ["/docs/", "/docs/a"]
        assert not other.requests


def test_a_root_that_redirects_still_stands_for_the_whole_site(site):
    site.routes = {"/": moved("/en/"), "/en/": links("/de/"), "/de/": "Tea"}
    assert crawl(site)[0] == ["/en/", "/de/"]


def test_exclude_steers_the_crawl_and_include_only_filters(site):
    site.routes = {"/": links("/list", "/search?q=a"), "/list": links("/p/1"), "*": "Tea"}
    pages, report = crawl(site, include="/p/*", exclude=["/search*", "/typo"])
    assert (pages, report.count("loc-filtered"), report.count("filter-unmatched")) == (["/p/1"], 3, 1)
    assert "/search?q=a" not in fetched(site)


@pytest.mark.parametrize(("flag", "value", "pages"), [("--max-pages", 2, 2), ("--max-depth", 2, 3)])
def test_a_crawl_cut_short_says_so_and_is_not_published(site, flag, value, pages):
    site.routes = {"/": links("1"), "/1": links("2"), "/2": links("3"), "/3": links("/")}
    result = run("crawl", site.url, flag, value)
    assert (result.exit_code, len(result.stdout.splitlines()), f"beyond {flag}" in result.stderr) == (1, pages, True)
    assert run("crawl", site.url, flag, value + 4 - pages).exit_code == 0
    building = ("build", "--crawl", site.url, "--out", "out", flag, value)
    assert run(*building).exit_code == 2
    assert not Path("out/sitemap.xml").exists()
    assert run(*building, "--allow-partial").exit_code == 0
    assert len(set_locs("out")) == pages


@pytest.mark.parametrize(
    "trap",
    [
        lambda _: links("deeper/more/"),
        lambda request: moved(request.path + "x"),
        lambda request: "<title>Shop</title>" + links(*(f"/?{request.path[2:]}{facet}" for facet in "abc")),
    ],
)
def test_traps_end(site, trap, monkeypatch):
    monkeypatch.setattr(crawler, "BARREN_VARIANTS", 10)
    site.routes = {"/robots.txt": "#", "/": links("/?a", "/t/"), "*": trap}
    _, report = crawl(site, max_pages=500)
    assert not report.complete
    assert ["trap" in s.value for f in report.findings if f.rule == "crawl-incomplete" for s in f.samples] == [True]


def test_long_and_numbered_paths_are_no_trap(site):
    paths = ["/1/1/1/1/1", "/a/a/a/ab", "".join(f"/{letter * 300}" for letter in "abcde")]
    site.routes = {"/": links(*paths), "*": "Tea"}
    assert crawl(site)[0] == ["/", *paths]


def test_many_real_pages_on_one_path_are_no_trap(site, monkeypatch):
    monkeypatch.setattr(crawler, "BARREN_VARIANTS", 3)
    site.routes = {f"/?id={n}": f"<title>{n}</title>" + links(f"?id={n + 1}") for n in range(10)}
    pages, report = crawl(site, "/?id=0")
    assert (len(pages), report.complete) == (10, True)


def test_dropped_parameters_are_not_crawled(site):
    site.routes = {"/": links("/a?sort=1&id=2", "/a?id=2&sort=3"), "/a?id=2": "Tea"}
    sitemill.build(None, "out", crawl=site.url, drop_params="sort")
    assert fetched(site) == ["/robots.txt", "/", "/a?id=2"]


def test_an_outage_ends_the_crawl_early(site):
    def home(_):
        site.routes = {"*": (503, {}, "")}
        return links(*range(300))

    site.routes["/"] = home
    pages, report = crawl(site)
    assert (pages, report.complete, report.count("page-unknown")) == (["/"], False, 300)
    assert len(set(fetched(site))) < 60


def test_a_page_that_did_not_answer_is_kept_if_another_input_lists_it(site):
    site.routes = {"/": links("/busy", "/gone"), "/busy": (503, {}, "")}
    sitemill.build(["/busy", "/gone"], "out", base_url=site.url, crawl=site.url, allow_partial=True)
    assert sorted(set_locs("out")) == [site.url + "/", site.url + "/busy"]


def test_one_broken_section_does_not_end_the_crawl(site):
    site.routes = {"/robots.txt": "#", "/": links(*range(60), "last"), "/last": "Tea", "*": (500, {}, "")}
    pages, report = crawl(site)
    assert (pages, report.complete) == (["/", "/last"], False)


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ({}, "HTTP 404"),
        ({"/": moved("/")}, "loop"),
        ({"/": "Tea", "/robots.txt": "User-agent: *\nDisallow: /"}, "robots.txt blocks"),
        ({"/": "Tea", "/robots.txt": "User-agent: sitemill\nDisallow: /"}, "does not let sitemill"),
        ({"/": "Tea", "/robots.txt": (503, {}, "")}, "robots.txt is unreachable"),
        ({"/": "Tea", "/robots.txt": "User-agent: *\nCrawl-delay: 9999"}, "--ignore-crawl-delay"),
    ],
)
def test_a_crawl_that_cannot_start_fails(site, routes, message):
    site.routes = routes
    result = run("crawl", site.url.replace("//", "//me:hush@"))
    assert (result.exit_code, message in result.stderr, "hush" in result.stderr) == (2, True, False)


def test_crawl_delay_is_obeyed_unless_lifted(site):
    site.routes = {"/robots.txt": "User-agent: *\nCrawl-delay: 0.2", "/": links(1, 2, 3), "*": "Tea"}
    started = time.monotonic()
    crawl(site)
    assert time.monotonic() - started >= 0.6
    site.routes["/robots.txt"] = "User-agent: *\nCrawl-delay: 100"
    assert len(crawl(site, ignore_crawl_delay=True)[0]) == 4


def test_an_interrupt_ends_a_waiting_crawl_at_once(site):
    site.routes = {"/robots.txt": "User-agent: *\nCrawl-delay: 100", "/": links(*range(20))}
    with subprocess.Popen([*COMMAND, "crawl", site.url], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while "/" not in fetched(site) and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.2)
        process.terminate()
        assert (process.communicate(timeout=10)[1], process.returncode) == (b"Interrupted.\n", 130)


def test_a_staging_site_gets_its_header_and_progress_is_told(site):
    site.routes["*"] = lambda request: links("/a") if request.headers["X-Key"] == "hush" else (401, {}, "")
    told = []
    assert crawl(site, header="X-Key: hush", progress=lambda *step: told.append(step))[0] == ["/", "/a"]
    assert told[-1] == ("Crawling", 2, None)
