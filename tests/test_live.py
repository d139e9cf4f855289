import gzip
import json
import random
import time
from pathlib import Path

import pytest
from support import NS, run, serving, set_locs, sitemapindex, urlset

import sitemill
from sitemill._io import http
from sitemill._jobs.check_live import estimate


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(http, "FIRST_PAUSE", 0.001)


def moved(target):
    return 301, {"Location": target}, ""


PLANTED = {
    "/fine": ("Tea", None),
    "/paper.pdf": ((200, {"Content-Type": "application/pdf"}, "%PDF"), None),
    "/gone": ((410, {}, ""), "page-error"),
    "/nowhere": (moved("http://["), "page-error"),
    "/old": (moved("/older"), "page-redirects"),
    "/loop": (moved("/loop"), "page-redirects"),
    "/refresh": ('<meta http-equiv="refresh" content="0;url=/fine">', "page-redirects"),
    "/meta": ('<meta name="robots" content="noindex">', "page-noindex"),
    "/header.pdf": ((200, {"Content-Type": "application/pdf", "X-Robots-Tag": "noindex"}, ""), "page-noindex"),
    "/copy": ('<link rel="canonical" href="/fine">', "page-canonical-elsewhere"),
    "/private": ("Tea", "page-blocked"),
    "/logo": ((200, {"Content-Type": "image/png"}, ""), "page-not-a-document"),
    "/busy": ((429, {"Retry-After": "0"}, ""), "page-unknown"),
    "/broken": ((500, {}, ""), "page-unknown"),
    "/slow": (lambda _: time.sleep(0.7) or (404, {}, ""), "page-unknown"),
    "/garbled": ((200, {"Content-Encoding": "gzip"}, b"\x1f\x8bgarbled" * 9), "page-unknown"),
    "/not-for-us": ("Tea", "page-unknown"),
}


def publish(site, *paths, robots=""):
    site.routes["/sitemap.xml"] = urlset(*(site.url + path for path in paths))
    site.routes["/robots.txt"] = f"{robots}\nSitemap: {site.url}/sitemap.xml"


@pytest.fixture
def faulty(site):
    site.routes = {path: route for path, (route, _) in PLANTED.items()} | {"/older": moved("/gone")}
    publish(site, *PLANTED, robots="User-agent: *\nDisallow: /private\nUser-agent: sitemill\nDisallow: /not-for-us")
    return site


def found(report):
    return {finding.rule: [sample.value for sample in finding.samples] for finding in report.findings}


def test_every_planted_fault_is_found_at_its_line(faulty):
    report = sitemill.check(faulty.url + "/sitemap.xml", live=True, timeout=0.5)
    by_line = {sample.line: finding.rule for finding in report.findings for sample in finding.samples}
    assert by_line == {line: rule for line, (_, rule) in enumerate(PLANTED.values(), 2) if rule}
    old, loop, _ = (value.replace(faulty.url, "") for value in found(report)["page-redirects"])
    assert old == "/old (HTTP 301 to /older, then /gone, which is page-error: HTTP 410)"
    assert "without end" in loop
    assert [report.live[key] for key in ("checked", "failed", "unknown")] == [17, 10, 5]
    assert not {"/private", "/not-for-us"} & {request.path for request in faulty.requests}


def test_verify_drops_what_is_unfit_and_keeps_what_is_unknown(faulty):
    report = sitemill.build(list(PLANTED), "out", base_url=faulty.url, verify=True, timeout=0.5)
    assert set_locs("out") == [
        faulty.url + path for path, (_, rule) in PLANTED.items() if rule in (None, "page-unknown")
    ]
    assert (report.read, report.skipped, report.count("page-unknown")) == (17, 10, 5)


def test_verify_keeps_the_spelling_that_does_not_redirect(site):
    site.routes = {"/a": moved("/a/"), "/a/": "Tea"}
    sitemill.build(["/a", "/a/", "/a/"], "out", base_url=site.url, verify=True)
    assert set_locs("out") == [site.url + "/a/"]


@pytest.mark.parametrize(
    "routes", [{"*": (503, {}, "")}, {"/robots.txt": "#", "*": (429, {"Retry-After": "3600"}, "")}]
)
def test_verify_loses_nothing_to_an_outage_and_leaves_the_site_alone(site, routes):
    site.routes = routes
    report = sitemill.build([f"/{n}" for n in range(200)], "out", base_url=site.url, verify=True)
    assert (report.written, report.count("page-unknown")) == (200, 200)
    assert len(site.requests) < 15


def test_a_healthy_site_has_no_findings(site):
    site.routes |= {"/": '<a href="/é">', "/%C3%A9": "Tea"}
    publish(site, "/", "/%C3%A9")
    result = run("check", site.url, "--live", "--crawl", "--format", "json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["findings"], report["live"]["interval"]) == (0, [], [0, 0])
    assert [request.path for request in site.requests].count("/%C3%A9") == 1


@pytest.mark.parametrize(
    ("own", "difference"),
    [
        ({}, None),
        ({"DE": "/de", "en": "/%61"}, None),
        ({"en": "/a"}, "only the sitemap has de /de"),
        ({"en": "/a", "de": "/de/"}, "only the sitemap has de /de; only the page has de /de/"),
    ],
)
def test_hreflang_is_compared_with_the_page(site, own, difference):
    listed = "".join(
        f'<x:link rel="alternate" hreflang="{code}" href="{site.url}{path}"/>'
        for code, path in [("en", "/a"), ("de", "/de")]
    )
    site.routes["/a"] = " " + "".join(
        f'<link rel="alternate" hreflang="{code}" href="{href}">' for code, href in own.items()
    )
    site.routes["/sitemap.xml"] = (
        f'<urlset xmlns="{NS}" xmlns:x="http://www.w3.org/1999/xhtml"><url><loc>{site.url}/a</loc>{listed}</url></urlset>'
    )
    told = found(sitemill.check(site.url + "/sitemap.xml", live=True)).get("page-hreflang-differs", [])
    assert [value.replace(site.url, "") for value in told] == ([f"/a ({difference})"] if difference else [])


def test_delivery_is_diagnosed(site):
    def sitemap(name):
        site.routes[f"/{name}"] = "Tea"
        return urlset(f"{site.url}/{name}").encode()

    names = ["typed.xml", "twice.xml.gz", "once.xml.gz", "blocked.xml", "missing.xml"]
    site.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /blocked.xml",
        "/sitemap.xml": moved("/index.xml"),
        "/index.xml": sitemapindex(*(f"{site.url}/{name}" for name in names)),
        "/typed.xml": (200, {"Content-Type": "text/html"}, sitemap("a")),
        "/twice.xml.gz": (200, {"Content-Encoding": "gzip"}, gzip.compress(gzip.compress(sitemap("b")))),
        "/once.xml.gz": gzip.compress(sitemap("c")),
        "/blocked.xml": sitemap("d"),
    }
    report = sitemill.check(site.url + "/sitemap.xml", live=True)
    assert {f.rule: [sample.source.rpartition("/")[2] for sample in f.samples] for f in report.findings} == {
        "sitemap-redirects": ["sitemap.xml"],
        "sitemap-not-in-robots": ["sitemap.xml"],
        "sitemap-content-type": ["typed.xml"],
        "sitemap-double-gzip": ["twice.xml.gz"],
        "sitemap-blocked": ["blocked.xml"],
        "source-unreadable": ["missing.xml"],
    }


def test_an_unreachable_robots_txt_is_an_error(site):
    publish(site, "/a")
    site.routes["/robots.txt"] = (503, {}, "")
    report = sitemill.check(site.url + "/sitemap.xml", live=True)
    assert (set(found(report)), report.live["error_rate"]) == ({"robots-unreachable", "page-unknown"}, None)


def test_a_file_leads_to_a_private_host_only_if_that_is_typed(site):
    publish(site, "/a")
    site.routes["/a"] = lambda request: "" if request.headers["X-Key"] == "hush" else (401, {}, "")
    Path("sitemap.xml").write_text(site.routes["/sitemap.xml"])
    report = sitemill.check("sitemap.xml", live=True, header="X-Key: hush")
    assert (site.requests, report.live["unknown"]) == ([], 1)
    assert any("--public-url" in note for note in report.notes)
    assert not sitemill.check("sitemap.xml", live=True, header="X-Key: hush", public_url=site.url).findings


def test_a_sitemap_cannot_lead_to_another_private_host(site):
    with serving() as other:
        site.routes["/sitemap.xml"] = urlset(other.url + "/a")
        assert sitemill.check(site.url + "/sitemap.xml", live=True, crawl=True).live["unknown"] == 1
        assert not other.requests


def test_a_sample_weighs_each_file_by_its_size(site):
    site.routes = {f"/good/{n}": "Tea" for n in range(90)} | {
        "/sitemap.xml": sitemapindex(f"{site.url}/good.xml", f"{site.url}/bad.xml"),
        "/good.xml": urlset(*(f"{site.url}/good/{n}" for n in range(90))),
        "/bad.xml": urlset(*(f"{site.url}/bad/{n}" for n in range(10))),
    }
    live = sitemill.check(site.url + "/sitemap.xml", live=True, sample=5).live
    assert (live["checked"], live["failed"], live["error_rate"]) == (10, 5, 0.1)
    assert live["interval"][0] < 0.1 < live["interval"][1]
    assert sum(request.path.count("/") == 2 for request in site.requests) == 10


def test_the_interval_holds_the_true_rate_nineteen_times_in_twenty():
    chance = random.Random(1)
    files = [[n < failing for n in range(size)] for size, failing in [(5000, 250), (1000, 300), (60, 0)]]
    samples = ([(len(file), 40, sum(chance.sample(file, 40))) for file in files] for _ in range(500))
    intervals = [estimate(sample)[1] for sample in samples]
    assert 0.94 <= sum(low <= 550 / 6060 <= high for low, high in intervals) / 500 < 1


def test_a_crawl_finds_unlisted_pages_and_orphans(site):
    site.routes = {
        "/": '<a href="/listed"><a href="/unlisted"><a href="/hidden">',
        "/hidden": '<meta name="robots" content="noindex">',
        "*": "Tea",
    }
    publish(site, "/", "/listed", "/orphan")
    assert found(sitemill.check(site.url, crawl=True)) == {
        "page-not-listed": [site.url + "/unlisted"],
        "page-orphan": [site.url + "/orphan"],
    }
    cut_short = sitemill.check(site.url, crawl=True, max_pages=1)
    assert (set(found(cut_short)), cut_short.complete) == ({"crawl-incomplete"}, False)
