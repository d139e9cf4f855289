"""list and read: what they give, and that it can be built again."""

import csv
import io
import itertools
import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from reading import A, B, C, document, locs, rules, url
from support import BASE, COMMAND, assert_valid, run, sitemapindex, spawn, urlset

import sitemill

VIDEO = f"""<video:video><video:thumbnail_loc>{BASE}/t.jpg</video:thumbnail_loc><video:title>=&amp;"a"</video:title>
<video:description>One, two</video:description><video:player_loc allow_embed="yes">{BASE}/p</video:player_loc>
<video:rating>4.0</video:rating><video:tag>green, loose</video:tag><video:tag>tea</video:tag>
<video:category>Food</video:category><video:restriction relationship="allow">DE AT</video:restriction>
<video:price currency="EUR" type="rent">1.99</video:price><video:price currency="USD">2</video:price>
<video:tvshow><video:show_title>Tea</video:show_title><video:video_type>clip</video:video_type></video:tvshow>
</video:video>"""
NEWS = """<news:news><news:publication><news:name>Daily</news:name><news:language>en</news:language></news:publication>
<news:genres>Blog</news:genres><news:publication_date>2026-03-01</news:publication_date><news:title>Tea</news:title>
<news:keywords>a, b</news:keywords></news:news>"""
IMAGE = f"<image:image><image:loc>{BASE}/w_1,h_2/i.jpg</image:loc><image:caption>null</image:caption></image:image>"
LINKS = f"""<xhtml:link rel="alternate" hreflang="en" href="{A}"/><xhtml:link rel="amphtml" href="{A}/amp"/>
<xhtml:link rel="alternate" media="handheld" href="https://m.example.com/a"/>"""
UNKNOWN = '<s:stock xmlns:s="urn:shop" unit="a,b">3 &amp; <s:more/></s:stock>'
FIELDS = "<lastmod>2026-03-01T10:20:30+01:00</lastmod><changefreq>daily</changefreq><priority>1.0</priority>"
RICH = document(url(A, FIELDS + LINKS + IMAGE + VIDEO), url(B + "?a&amp;b", NEWS + UNKNOWN), url(C))


@pytest.fixture
def rich():
    Path("rich.xml").write_text(RICH)
    pages = list(sitemill.read("rich.xml"))
    assert pages[0].videos[0].prices.count("<video:price ") == 2
    assert (pages[0].videos[0].tags, len(pages[0].alternates)) == (("green, loose", "tea"), 3)
    assert (pages[1].news.keywords, pages[1].extra) == ("a, b", UNKNOWN)
    return pages


def test_entries_are_neither_normalised_nor_deduplicated():
    written = ["HTTPS://Example.com/a b#top", A, A, "/relative"]
    listed = run("list", "-", stdin=urlset(*written))
    assert (listed.exit_code, listed.stdout.splitlines(), listed.stderr) == (0, written, "4 URLs listed.\n")


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_output_feeds_build_unchanged(rich, kind):
    assert run("list", "rich.xml", "--out", f"pages.{kind}").exit_code == 0
    report = sitemill.build(f"pages.{kind}", "out", now=datetime(2026, 3, 2, tzinfo=UTC))
    assert list(sitemill.read("out")) == rich
    assert not report.total("error")


def test_pages_and_frames_feed_the_writers(rich):
    for source in (sitemill.read("rich.xml"), pl.concat(sitemill.read("rich.xml").frames())):
        sitemill.merge(source, "again.xml")
        assert list(sitemill.read("again.xml")) == rich


def test_extensions_survive_split_and_merge(rich):
    assert run("split", "rich.xml", "--out", "parts", "--max-urls", 1).exit_code == 0
    assert run("merge", "parts", "--out", "whole.xml").exit_code == 0
    assert list(sitemill.read("parts")) == list(sitemill.read("whole.xml")) == rich
    assert_valid("parts/sitemap-1.xml")


def test_each_row_names_its_file():
    Path("a.xml").write_text(urlset(A))
    Path("b.txt").write_text(B)
    expected = [(A, "a.xml"), (B, "b.txt")]
    as_csv, as_json, as_parquet = (run("list", "a.xml", "b.txt", "--format", f) for f in ("csv", "jsonl", "parquet"))
    assert [(row["loc"], row["sitemap"]) for row in csv.DictReader(io.StringIO(as_csv.stdout))] == expected
    assert [tuple(json.loads(line).values()) for line in as_json.stdout.splitlines()] == expected
    assert pl.read_parquet(as_parquet.stdout_bytes).select("loc", "sitemap").rows() == expected


@pytest.mark.parametrize("kind", ["text", "csv", "jsonl", "parquet"])
def test_no_follow_lists_the_children(kind):
    listed = run("list", "-", "--no-follow", "--format", kind, stdin=sitemapindex(A + ".xml", B + ".xml"))
    assert locs(listed.stdout_bytes) == [A + ".xml", B + ".xml"]
    assert listed.stderr == "2 sitemaps listed.\n"


@pytest.mark.parametrize("kind", ["text", "csv", "jsonl", "parquet"])
def test_empty_sitemap_lists_nothing(kind):
    listed = run("list", "-", "--format", kind, stdin=urlset())
    assert (listed.exit_code, locs(listed.stdout_bytes)) == (0, [])


def test_csv_cells_stay_text_in_a_spreadsheet():
    written = ["=1+1", "@a", "-2", "'=3"]
    listed = run("list", "-", "--format", "csv", stdin=urlset(*written))
    assert [row["loc"] for row in csv.DictReader(io.StringIO(listed.stdout))] == ["'" + loc for loc in written]
    assert locs(listed.stdout_bytes) == written


def test_rows_that_are_no_address_are_left_out_and_counted():
    rows = [{"loc": A}, {"loc": " "}, {"loc": "/\x1b[2J"}, {"loc": "/\ufffd"}, {"loc": B, "status": 404}]
    entries = sitemill.read(rows)
    assert [page.loc for page in entries] == [A]
    assert (entries.report.read, entries.report.written, entries.report.skipped) == (5, 1, 4)
    assert set(rules(entries.report)) == {"loc-missing", "loc-control-character", "loc-bad-encoding", "page-error"}


def test_cut_file_is_listed_and_exits_1():
    listed = run("list", "-", stdin=urlset(A, B)[:-20])
    assert (listed.exit_code, listed.stdout) == (1, A + "\n")
    assert "file-truncated" in listed.stderr


def test_failure_leaves_the_output_file_alone():
    Path("pages.csv").write_text("kept")
    listed = run("list", "missing.xml", "--out", "pages.csv")
    assert (listed.exit_code, listed.stderr) == (2, "Error: cannot read missing.xml: there is no such file\n")
    assert Path("pages.csv").read_text() == "kept"


def test_reading_is_lazy():
    endless = (f"{A}{number}" for number in itertools.count())
    assert next(iter(sitemill.read(endless))).loc == A + "0"


def test_closed_pipe_ends_quietly():
    Path("many.xml").write_text(urlset(*(f"{A}{number}" for number in range(200_000))))
    with subprocess.Popen([*COMMAND, "list", "many.xml"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == A.encode() + b"0\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_pipe_may_be_named_as_a_file():
    assert spawn("list", "/dev/stdin", input=urlset(A)).stdout == A + "\n"
