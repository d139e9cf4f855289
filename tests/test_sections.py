"""Sections, hosts, translation groups, news files and the configuration file."""

import os
import sqlite3
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import BASE, assert_valid, entries, run, set_files, set_locs

import sitemill
from sitemill import Alternate, News, Page, Section

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)


def layout(folder="out"):
    return {file.name: [loc.removeprefix(BASE) for loc, _ in entries(file)] for file in set_files(folder)}


def links(folder="out"):
    return {
        page.loc: [(link.hreflang or link.media, link.href) for link in page.alternates]
        for page in sitemill.read(folder)
    }


def article(path, age=0):
    return Page(path, news=News("Daily", "en", NOW - timedelta(days=age), "Title"))


def test_sections_share_one_index_and_are_deduplicated():
    sections = {"Shop": Section([{"id": 1}], template="/p/{id}"), "blog": Section(["/p/1", "/b"], pattern="posts.xml")}
    assert sitemill.build(sections, "out", base_url=BASE).duplicates == 1
    assert layout() == {"sitemap-shop-1.xml": ["/p/1"], "posts-1.xml": ["/b"]}


def test_sections_with_one_pattern_are_refused():
    with pytest.raises(sitemill.OptionError, match="one name"):
        sitemill.build({name: Section([f"/{name}"], pattern="s.xml") for name in "ab"}, "out", base_url=BASE)


def test_section_by_segment():
    sitemill.build(["/", "/blog/a", "/about?x=/y", "/blog/", "/чай/1"], "out", base_url=BASE, section_by="segment")
    found = layout()
    assert (found.pop("sitemap-blog-1.xml"), found.pop("sitemap-pages-1.xml")) == (
        ["/blog/a", "/blog/"],
        ["/", "/about?x=/y"],
    )
    assert list(found.values()) == [["/%D1%87%D0%B0%D0%B9/1"]]


def test_section_by_column_cannot_leave_the_folder_and_moves_are_no_change():
    rows = [{"loc": "/a", "kind": "../../Etc"}, {"loc": "/b", "kind": "Home & Garden"}, {"loc": "/c", "kind": None}]
    sitemill.build(rows, "out", base_url=BASE, section_by="kind")
    assert layout() == {"sitemap-etc-1.xml": ["/a"], "sitemap-home-garden-1.xml": ["/b"], "sitemap-pages-1.xml": ["/c"]}
    rows[0]["kind"] = None
    report = sitemill.build(rows, "out", base_url=BASE, section_by="kind")
    assert (layout()["sitemap-pages-1.xml"], report.changes) == (["/c", "/a"], {"added": 0, "changed": 0, "removed": 0})
    assert os.listdir() == ["out"]


def test_groups_give_every_member_the_whole_set():
    pages = [
        Page("/de/a", group=1, lang="de_DE", alternates=[Alternate("/m/a", media="screen"), Alternate("/old", "en")]),
        Page("/a", group=1, lang="en"),
        Page("/again", group=1, lang="EN"),
        Page("skipped", group=1, lang="fr"),
        Page("/alone"),
    ]
    report = sitemill.build(pages, "out", base_url=BASE)
    whole = [("de-DE", f"{BASE}/de/a"), ("en", f"{BASE}/a"), ("x-default", f"{BASE}/a")]
    assert links() == {
        f"{BASE}/de/a": [*whole, ("screen", f"{BASE}/m/a")],
        f"{BASE}/a": whole,
        f"{BASE}/again": [],
        f"{BASE}/alone": [],
    }
    assert report.count("hreflang-conflict") == 1
    assert_valid(*set_files("out"))
    sitemill.build(pages, "german", base_url=BASE, x_default="de-DE")
    assert links("german")[f"{BASE}/a"][-1] == ("x-default", f"{BASE}/de/a")


def test_two_sections_do_not_share_group_numbers():
    sitemill.build({"a": [Page("/a", group=1, lang="en")], "b": [Page("/b", group=1, lang="de")]}, "out", base_url=BASE)
    assert links()[f"{BASE}/b"] == [("de", f"{BASE}/b"), ("x-default", f"{BASE}/b")]


def test_by_host_groups_before_it_splits():
    pages = [Page("https://shop.de/a", group=1, lang="de"), Page("https://shop.fr/aa", group=1, lang="fr")]
    report = sitemill.build(pages, "out", by_host=True)
    assert [file.url for file in report.to_submit] == ["https://shop.de/sitemap.xml", "https://shop.fr/sitemap.xml"]
    assert [code for code, _ in links("out/shop.fr")["https://shop.fr/aa"]] == ["de", "fr", "x-default"]
    with pytest.raises(sitemill.RefusedError, match="1 of the 2"):
        sitemill.build(pages[:1], "out", by_host=True)
    report = sitemill.build(pages[:1], "out", by_host=True, allow_shrink=True)
    assert report.retired == ["shop.fr/sitemap-1.xml", "shop.fr/sitemap.xml"]


def test_a_file_holds_1000_articles():
    report = sitemill.build([article(f"/n/{number}") for number in range(1001)], "out", base_url=BASE, now=NOW)
    assert [file.urls for file in report.files] == [1000, 1]


def test_news_section_may_empty_and_its_pages_move_on():
    def build(days):
        sections = {"all": ["/old", "/n/1"], "news": Section([article("/n/1"), article("/old", 3)], news=True)}
        return sitemill.build(sections, "out", base_url=BASE, now=NOW + timedelta(days=days))

    build(0)
    assert layout() == {"sitemap-all-1.xml": ["/old"], "sitemap-news-1.xml": ["/n/1"]}
    assert build(3).changes == {"added": 0, "changed": 1, "removed": 0}
    assert layout() == {"sitemap-all-1.xml": ["/old", "/n/1"], "sitemap-news-1.xml": []}


def test_news_alone_may_be_empty_and_removes_no_page():
    sitemill.build([article("/n/1")], "out", base_url=BASE, news=True, now=NOW)
    report = sitemill.build([], "out", base_url=BASE, news=True, now=NOW)
    assert (layout(), report.changes["removed"]) == ({"sitemap-1.xml": []}, 0)


CONFIG = f"""
base-url = "{BASE}"
out = "public"
max_urls = 1

[sections.products]
source = "sqlite:///${{SHOP}}"
query = "select slug from products"
template = "/p/{{slug}}"
pattern = "products-N.xml"
max-urls = 2

[sections.pages]
source = ["pages.txt"]
"""


@pytest.fixture
def project(monkeypatch):
    monkeypatch.setenv("SHOP", "shop.db")
    database = sqlite3.connect("shop.db")
    database.executescript("create table products (slug); insert into products values ('a'), ('b');")
    database.close()
    Path("pages.txt").write_text("/\n/p/a\n/about\n")


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("name", ["sitemill.toml", "pyproject.toml"])
def test_bare_build_is_the_whole_job(name):
    text = CONFIG if name == "sitemill.toml" else "[tool.sitemill]" + CONFIG.replace("[sec", "[tool.sitemill.sec")
    Path(name).write_text("\ufeff" + text, newline="\r\n")
    assert run("build").exit_code == 0
    assert layout("public") == {
        "products-1.xml": ["/p/a", "/p/b"],
        "sitemap-pages-1.xml": ["/"],
        "sitemap-pages-2.xml": ["/about"],
    }
    assert run("build", "--max-urls", 1, "--out", "other").exit_code == 0
    assert len(layout("other")) == 4


@pytest.mark.usefixtures("project")
def test_paths_start_at_the_configuration_file(monkeypatch, tmp_path):
    Path("sitemill.toml").write_text(CONFIG)
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    sitemill.build(config="../sitemill.toml")
    assert len(set_locs(tmp_path / "public")) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base-ulr = "x"', 'unknown key "base-ulr"; did you mean "base-url"?'),
        ('[sections.a]\nsorce = "x"', 'in [sections.a], unknown key "sorce"; did you mean "source"?'),
        ("[sections.a]\ngzip = true", "it belongs above the first section"),
        ('max-urls = "many"', "--max-urls takes a whole number"),
        ('source = "${UNSET_FOR_TEST}"', "UNSET_FOR_TEST is not set"),
        ("out = public", "line 1"),
        ("tool = 3", 'unknown key "tool"'),
        ('out = "o"\nsource = "host=db password=s3cret"', "password=***"),
    ],
)
def test_configuration_errors_name_the_cause(text, message):
    Path("sitemill.toml").write_text(text + "\n")
    result = run("build")
    assert result.exit_code == 2
    assert message in result.stderr


def test_one_page_serves_several_locales():
    rows = [("/c", "en-US"), ("/de", "de"), ("/c/", "en-GB"), ("/de", "x-default"), ("/c", "en-US")]
    report = sitemill.build([Page(loc, group=1, lang=lang) for loc, lang in rows], "out", base_url=BASE)
    whole = [("de", f"{BASE}/de"), ("en-GB", f"{BASE}/c"), ("en-US", f"{BASE}/c"), ("x-default", f"{BASE}/de")]
    assert (links(), report.count("hreflang-conflict")) == ({f"{BASE}/c": whole, f"{BASE}/de": whole}, 0)


def test_rows_that_are_no_articles_do_not_empty_the_news():
    sitemill.build([article("/n/1")], "out", base_url=BASE, news=True, now=NOW)
    with pytest.raises(sitemill.RefusedError, match="news-missing"):
        sitemill.build([{"loc": "/n/2", "headline": "x"}], "out", base_url=BASE, news=True, now=NOW)


@pytest.mark.parametrize("options", [{}, {"section_by": "segment"}])
def test_every_hosts_news_may_be_empty(options):
    pages = [article("http://a.example/n/1"), article("https://b.example/n/1")]
    for days in (0, 3):
        report = sitemill.build(pages, "out", by_host=True, news=True, now=NOW + timedelta(days), **options)
        assert [file.url for file in report.indexes] == [
            "http://a.example/sitemap.xml",
            "https://b.example/sitemap.xml",
        ]
    assert [file.urls for file in report.files] == [0, 0]


def test_addresses_by_host():
    pages = ["/a", "https://b.example:8443/a"]
    report = sitemill.build(pages, "out", base_url=f"{BASE}/shop", by_host=True)
    assert [file.url for file in report.indexes] == ["https://b.example:8443/sitemap.xml", f"{BASE}/shop/sitemap.xml"]
    report = sitemill.build(pages, "out", base_url=f"{BASE}/shop", by_host=True, public_url="https://{host}/maps")
    assert report.indexes[0].url == "https://b.example:8443/maps/sitemap.xml"


def test_segments_start_below_the_base():
    sitemill.build(["/docs/a", "/blog/b", "/c"], "out", base_url=f"{BASE}/site", section_by="segment")
    assert list(layout()) == ["sitemap-blog-1.xml", "sitemap-docs-1.xml", "sitemap-pages-1.xml"]


def test_every_exclude_applies():
    Path("in.txt").write_text("/1\n/2\n/3\n/4\n")
    Path("sitemill.toml").write_text(
        'out = "${UNSET}"\nexclude = "/1"\n[sections.a]\nsource = "in.txt"\nexclude = "/2"\n'
    )
    assert run("build", "--base-url", BASE, "--out", "out", "--exclude", "/3").exit_code == 0
    assert set_locs("out") == [f"{BASE}/4"]
