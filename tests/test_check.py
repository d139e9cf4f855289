import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import BASE, NS, run, sitemapindex, urlset

import sitemill
from sitemill import Alternate, Image, News, Page, Video

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")


def found(source, **options):
    report = sitemill.check(source, **options)
    assert report.read == report.written + report.duplicates + report.skipped
    return [(f.rule, Path(each.source).name, each.line) for f in report.findings for each in f.samples]


def entries(*inner):
    rows = "".join(f"<url><loc>{BASE}{path}</loc>{more}</url>\n" for path, more in inner)
    return f'<urlset xmlns="{NS}" xmlns:xhtml="http://www.w3.org/1999/xhtml">\n{rows}</urlset>\n'


def links(**paths):
    return "".join(
        f'<xhtml:link rel="alternate" hreflang="{code.replace("_", "-")}" href="{BASE}{path}"/>'
        for code, path in paths.items()
    )


def dated(day):
    return f"<lastmod>{day}</lastmod>"


def test_a_set_is_checked_whole_and_described():
    write(
        {
            "site/sitemap.xml": sitemapindex(f"{BASE}/a.xml", f"{BASE}/b.xml.gz", "https://example.org/c.xml"),
            "site/a.xml": entries(("/", ""), ("/blog/a", dated("2026-01-31")), ("/blog/b", dated("2026-02-01"))),
        }
    )
    second = entries(("/about/", dated("2026-02-03T10:00:00Z")), ("/blog/%61/", ""), ("/#/shop", ""), ("/?a=/b/c", ""))
    Path("site/b.xml.gz").write_bytes(gzip.compress(second.encode()))
    assert found("site") == [
        ("loc-hash-route", "b.xml.gz", 4),
        ("child-out-of-scope", "sitemap.xml", 4),
        ("loc-duplicate", "b.xml.gz", 3),
        ("child-not-checked", "sitemap.xml", 4),
    ]
    report = sitemill.check("site")
    assert (report.read, report.written, report.duplicates, report.skipped, report.complete) == (7, 5, 1, 1, True)
    assert [(file.url, file.urls, file.lastmod) for file in report.files] == [
        (f"{BASE}/a.xml", 3, "2026-02-01"),
        (f"{BASE}/b.xml.gz", 4, "2026-02-03T10:00:00Z"),
    ]
    assert (report.files[1].bytes, report.indexes[0].urls) == (len(second), 3)
    assert (report.sections, report.months) == ({"/blog": 3, "/": 3}, {"2026-01": 1, "2026-02": 2})


def test_sections_past_the_limit_are_summed():
    report = sitemill.check(urlset(*(f"{BASE}/{n}/a" for n in range(1_500)), f"{BASE}/7/b").encode())
    assert (report.sections["/7"], report.sections["(other)"], sum(report.sections.values())) == (2, 501, 1_501)


@pytest.mark.parametrize("partitioned", [False, True])
def test_return_links_are_followed_across_files(partitioned, monkeypatch):
    if partitioned:
        monkeypatch.setattr("sitemill._rows.spill.GROUP_BYTES", 1)
    pair = links(en="/en/a", de="/de/%61", x_default="/")
    write(
        {
            "en.xml": entries(("/", ""), ("/en/a", pair), ("/en/b", links(en="/en/b", de="/de/b", fr="/unlisted"))),
            "de.xml": entries(("/de/%61", pair.replace("/en/a", "/en/%61")), ("/de/b", links(de="/de/b"))),
        }
    )
    assert found("*.xml") == [("hreflang-no-return-link", "en.xml", 4)]
    assert sitemill.check("*.xml").findings[0].samples[0].value == f"{BASE}/de/b does not link back"


@pytest.mark.parametrize(
    ("index", "page", "stale"),
    [
        ("2026-03-01", "2026-03-01T23:00:00Z", False),
        ("2026-03-01T00:30:00+01:00", "2026-03-01", False),
        ("2026-03-01T10:00:00Z", "2026-03-01T11:00:00+01:00", False),
        ("2026-03-01T10:00:00Z", "2026-03-01T10:00:00-01:00", True),
        ("2026-02-28", "2026-03-01", True),
    ],
)
def test_an_index_date_against_the_pages(index, page, stale):
    listed = sitemapindex(f"{BASE}/a.xml").replace("</loc>", "</loc>" + dated(index))
    write({"sitemap.xml": listed, "a.xml": entries(("/a", dated(page)))})
    assert found("sitemap.xml") == [("index-lastmod-stale", "sitemap.xml", 2)] * stale


def test_times_seconds_apart_are_alike():
    assert found(entries(*((f"/{n}", dated(f"2026-03-01T10:00:{n + 10}Z")) for n in range(10))).encode())
    assert not found(entries(*((f"/{n}", dated(f"2026-03-01T10:{n + 10}:00Z")) for n in range(10))).encode())


@pytest.mark.parametrize("tag", ["lastmod", "changefreq", "priority"])
@pytest.mark.parametrize("value", ["", "null"])
def test_a_value_that_says_nothing_is_an_error(tag, value):
    assert found(entries(("/a", f"<{tag}>{value}</{tag}>")).encode()) == [(f"{tag}-invalid", "pages", 2)]


def test_each_file_has_the_scope_of_its_own_address():
    pages = urlset(f"{BASE}/de/a", f"{BASE}/a", "https://www.example.com/de/a")
    write({"sitemap.xml": sitemapindex(f"{BASE}/de/a.xml", f"{BASE}/b.xml"), "de/a.xml": pages, "b.xml": urlset(BASE)})
    assert found("sitemap.xml") == [("loc-other-host", "a.xml", 4), ("loc-outside-base", "a.xml", 3)]
    assert found("de/a.xml") == [("mixed-hosts", "a.xml", 4)]
    assert found("de/a.xml", public_url=BASE) == [("loc-other-host", "a.xml", 4)]


@pytest.mark.parametrize("over", [0, 1])
def test_the_size_limit_at_its_edge(over):
    start = urlset(f"{BASE}/a").encode()
    padding = (b" " * 1023 + b"\n") * 52_000
    assert found(start + padding[: 52_428_800 + over - len(start)]) == [("file-too-large", "pages", None)] * over


def test_a_site_is_checked_through_its_robots_txt(site):
    site.routes = {
        "/robots.txt": f"Sitemap: {site.url}/index.xml",
        "/index.xml": sitemapindex(f"{site.url}/a.xml", f"{site.url}/gone.xml"),
        "/a.xml": urlset(f"{site.url}/a b"),
    }
    assert found(site.url) == [("loc-illegal-character", "a.xml", 2), ("source-unreadable", "gone.xml", None)]
    assert not sitemill.check(site.url).complete


def test_a_local_index_fetches_nothing(site):
    write({"sitemap.xml": sitemapindex(f"{site.url}/a.xml")})
    assert (found("sitemap.xml"), site.requests) == ([("child-not-checked", "sitemap.xml", 2)], [])


def test_exit_codes(site):
    write(
        {"good.xml": urlset(f"{BASE}/a"), "warned.xml": urlset(f"{BASE}/a#b"), "bad.xml": urlset("a"), "none.xml": ""}
    )
    cases = {
        "good.xml --fail-on info": 0,
        "warned.xml": 0,
        "warned.xml --fail-on warning": 1,
        "bad.xml": 1,
        "bad.xml --fail-on warning": 1,
        "bad.xml --fail-on never": 0,
        "bad.xml --ignore loc-scheme,loc-relative": 0,
        "none.xml": 1,
        f"{site.url}/sitemap.xml": 1,
        "bad.xml --ignore loc-relativ": 2,
        "missing.xml": 2,
    }
    assert {arguments: run("check", *arguments.split()).exit_code for arguments in cases} == cases
    assert run("check", "-", stdin=urlset("a")).exit_code == 1


def test_every_format_keeps_text_as_text():
    write({"a,b.xml": urlset("&lt;script&gt;50%&#10;::stop&#x9b;2J", "https://user:secret@example.com/")})
    shown = {kind: run("check", "a,b.xml", "--format", kind) for kind in ("text", "json", "github", "html")}
    for result in shown.values():
        assert not any(part in result.stdout for part in ("\x9b", "\n::stop", "secret"))
        assert result.stderr == "2 URLs in 1 file checked: 2 errors, 0 warnings.\n"
    assert "a,b.xml:2  <script>50%\\n::stop\\x9b2J" in shown["text"].stdout
    assert json.loads(shown["json"].stdout) == sitemill.check("a,b.xml").as_dict()
    annotation = shown["github"].stdout.splitlines()[0]
    assert annotation.startswith("::error file=a%2Cb.xml,line=2,title=loc-control-character (1 of 1)::The address")
    assert annotation.endswith("%0A<script>50%25\\n::stop\\x9b2J")
    assert "&lt;script&gt;50%" in shown["html"].stdout
    run("check", "a,b.xml", "--out", "report.html")
    assert Path("report.html").read_text("utf-8") == shown["html"].stdout


def messy_pages():
    video = Video("/t é.jpg", "T" * 200, "<D>", "/v.mp4#t=1 2", rating=9, tags=["a"] * 40, live=True, restriction="de")
    yield Page("/é [1]?a=%&b='", "25.03.2026", "Daily", "0,5", images=[Image("/i i.jpg", "\0"), "bad"], videos=[video])
    yield Page("/a#top", "2026-03-01 10:00:00", alternates=[Alternate("/a", "en_us"), Alternate("/b", "en-UK")])
    yield Page("/news", NOW, news=News("Daily", "en-US", NOW, "Tea"))
    yield from (Page(f"/{lang}/x", 1_700_000_000, group=1, lang=lang) for lang in ("en", "de"))
    yield from ("/a/", "relative", "https://example.org/")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pretty": True, "schema_location": True, "gzip": True, "max_urls": 2},
        {"no_index": True},
        {"news": True},
        *({"format": kind} for kind in ("txt", "rss", "atom", "mrss")),
    ],
    ids=str,
)
def test_what_build_writes_has_no_errors(options):
    sitemill.build(messy_pages(), "out", base_url=BASE, now=NOW, **options)
    assert found("out", public_url=BASE, now=NOW) == []


def test_an_empty_news_file_is_no_error():
    sitemill.build([Page("/a", news=News("Daily", "en", "2020-01-01", "Tea"))], "out", base_url=BASE, news=True)
    assert found("out") == []
