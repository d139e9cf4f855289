"""split, merge and index."""

import json
import os
from datetime import date, timedelta
from pathlib import Path

import pytest
from support import BASE, assert_valid, entries, run, set_files, set_locs, sitemapindex, urlset

import sitemill


def write(name, *paths):
    Path(name).write_text(urlset(*(path if "://" in path else BASE + path for path in paths)))
    return Path(name)


def locs(path):
    return [loc.removeprefix(BASE) for loc, _ in entries(path)]


def test_split_example():
    days = [date(2025, 1, 1) + timedelta(number // 1000) for number in range(128_000)]
    Path("in.txt").write_text("".join(f"{BASE}/p/{number} | {day}\n" for number, day in enumerate(days)))
    result = run("split", "in.txt", "--out", "out", "--max-urls", 25000, "--pattern", f"{BASE}/sitemap-products-N.xml")
    assert result.exit_code == 0
    assert [len(entries(file)) for file in set_files("out")] == [25_000] * 5 + [3000]
    newest = [*days[24_999::25_000], days[-1]]
    assert entries("out/sitemap.xml") == [
        (f"{BASE}/sitemap-products-{n}.xml", str(day)) for n, day in enumerate(newest, 1)
    ]
    assert set_locs("out") == [f"{BASE}/p/{number}" for number in range(128_000)]


def test_split_again_follows_the_new_input():
    sitemill.split(write("a.xml", "/1", "/2", "/3", "/4", "/5"), "out", max_urls=2)
    report = sitemill.split(write("a.xml", "/2", "/1"), "out", max_urls=2)
    assert (set_locs("out"), report.retired) == ([f"{BASE}/2", f"{BASE}/1"], ["sitemap-2.xml", "sitemap-3.xml"])


def test_split_does_not_replace_its_input():
    before = write("sitemap.xml", "/1", "/2").read_text()
    result = run("split", "sitemap.xml", "--out", ".", "--max-urls", 1)
    assert (result.exit_code, os.listdir(), Path("sitemap.xml").read_text()) == (2, ["sitemap.xml"], before)


def test_merge_to_standard_output():
    write("a.xml", "https://Example.com/Blog/Post/", "/blog/post", "/x", "/x", "/x#comments")
    write("b.xml", "/Blog/Post", "/Blog/Post?page=2", "/x")
    write("c.xml", "/x")
    result = run("merge", "a.xml", "b.xml", "c.xml", "--report", "report.json")
    Path("merged.xml").write_text(result.stdout)
    assert locs("merged.xml") == ["/Blog/Post/", "/blog/post", "/x", "/Blog/Post?page=2"]
    assert_valid("merged.xml")
    report = json.loads(Path("report.json").read_text())
    assert [(each["read"], each["duplicates"], each["samples"]) for each in report["inputs"]] == [
        (5, 2, [f"{BASE}/x"]),
        (3, 0, []),
        (1, 0, []),
    ]
    assert [tuple(pair.values()) for pair in report["overlaps"]] == [
        ("a.xml", "b.xml", 2),
        ("a.xml", "c.xml", 1),
        ("b.xml", "c.xml", 1),
    ]
    for said in ("5 duplicates", "a.xml itself has 2 duplicates", "a.xml and b.xml share 2 URLs"):
        assert said in result.stderr


def test_merge_into_one_of_its_inputs():
    sitemill.merge([write("a.xml", "/1"), write("b.xml", "/2")], "a.xml")
    assert (locs("a.xml"), sorted(os.listdir())) == (["/1", "/2"], ["a.xml", "b.xml"])


def test_merge_past_the_limits():
    write("a.xml", "/1", "/2", "/3")
    result = run("merge", "a.xml", "--max-urls", 2)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "all.xml is an index of 2 files" in run("merge", "a.xml", "--max-urls", 2, "--out", "all.xml").stderr
    assert (locs("all.xml"), locs("all-2.xml")) == (["/all-1.xml", "/all-2.xml"], ["/3"])
    write("other-1.xml", "/mine")
    assert run("merge", "a.xml", "--max-urls", 2, "--out", "other.xml").exit_code == 2
    assert locs("other-1.xml") == ["/mine"]


@pytest.mark.parametrize(("name", "start"), [("m.xml.gz", b"\x1f\x8b"), ("m.txt", b"https://"), ("merged", b"<?xml")])
def test_merge_writes_what_the_name_says(name, start):
    for _ in range(2):
        sitemill.merge(write("a.xml", "/1"), name)
    assert sorted(os.listdir()) == ["a.xml", name]
    assert Path(name).read_bytes().startswith(start)


def test_a_page_that_an_export_marks_unfit_stays_out():
    Path("crawl.csv").write_text(f"Address,Status Code\n{BASE}/gone,404\n{BASE}/moved,301\n{BASE}/fine,200\n")
    report = sitemill.merge([write("a.xml", "/gone", "/moved/", "/other"), Path("crawl.csv")], "out.xml")
    assert (locs("out.xml"), report.skipped) == (["/moved/", "/other", "/fine"], 3)


@pytest.mark.parametrize("command", ["build", "split", "merge"])
def test_a_missing_child_publishes_nothing(command):
    write("one.xml", "/1")
    Path("index.xml").write_text(sitemapindex(f"{BASE}/one.xml", f"{BASE}/two.xml"))
    assert (run(command, "index.xml", "--out", "out").exit_code, os.path.exists("out")) == (2, False)
    assert (run(command, "index.xml", "--out", "out", "--allow-partial").exit_code, os.path.exists("out")) == (0, True)


def test_index_over_urls_and_files():
    Path("more.txt").write_text(f"https://b.example/s.xml?a=1&b=2 | 25.03.2026\n{BASE}/a.xml | 2026-01-02\nnonsense\n")
    Path("old.xml").write_text(sitemapindex(f"{BASE}/old-1.xml"))
    result = run("index", f"{BASE}/a.xml", f"{BASE}/b.xml | 2026-02-03", "more.txt", "old.xml", "--out", "index.xml")
    assert "6 read: 4 written, 1 duplicate, 1 skipped" in result.stderr
    assert entries("index.xml") == [
        (f"{BASE}/a.xml", "2026-01-02"),
        (f"{BASE}/b.xml", "2026-02-03"),
        ("https://b.example/s.xml?a=1&b=2", "2026-03-25"),
        (f"{BASE}/old-1.xml", None),
    ]
    assert_valid("index.xml")


def test_index_does_not_list_a_sitemaps_pages():
    result = run("index", write("a.xml", "/1"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "is itself a sitemap" in result.stderr


def test_merge_overwrites_only_the_name_that_it_was_given():
    write("a.xml", "/1", "/2", "/3")
    for name in ("m.xml", "n.txt"):
        Path(name).write_text("precious")
    assert run("merge", "a.xml", "--max-urls", 2, "--out", "m.txt").exit_code == 2
    assert run("merge", "a.xml", "--format", "txt", "--out", "n.xml").exit_code == 0
    assert run("merge", "a.xml", "--out", "merged", "--report", "merged").exit_code == 2
    assert Path("m.xml").read_text() == Path("n.txt").read_text() == "precious"


def test_index_output_is_no_glob():
    sitemill.index([f"{BASE}/a.xml"], "index[1].xml")
    assert locs("index[1].xml") == ["/a.xml"]
