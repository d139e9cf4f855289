"""diff."""

import json
import random
from pathlib import Path

import pytest
from reading import A, B, C, D, document, url
from support import BASE, run, sitemapindex, urlset

import sitemill
from sitemill import Page, RefusedError
from sitemill._rows import spill


def changes(old, new):
    with sitemill.diff(old, new) as found:
        return [row for frame in found.frames() for row in frame.rows()]


def test_added_changed_and_removed():
    Path("old.txt").write_text(f"{A}\n{B} | 2026-01-01\n{C}\n")
    Path("new.xml").write_text(document(url(D), url(B, "<lastmod>2026-01-02</lastmod>"), url(A)))
    summary, lines = run("diff", "old.txt", "new.xml"), run("diff", "old.txt", "new.xml", "--format", "jsonl")
    assert (summary.exit_code, lines.exit_code) == (1, 1)
    assert summary.stdout == f"added    {D}\nchanged  {B}\nremoved  {C}\n1 added, 1 changed, 1 removed, 1 unchanged.\n"
    assert list(map(json.loads, lines.stdout.splitlines())) == [
        {"change": "removed", "loc": C},
        {"change": "added", "loc": D},
        {"change": "changed", "loc": B},
    ]


def test_order_files_and_layout_make_no_difference(site):
    Path("set").mkdir()
    Path("set/sitemap.xml").write_text(sitemapindex(f"{BASE}/1.xml", f"{BASE}/2.xml"))
    Path("set/1.xml").write_text(urlset(f"\n <![CDATA[{B}]]> "))
    Path("set/2.xml").write_text(document(url(A, f"<image:image><image:loc>{C}</image:loc></image:image>")))
    site.routes["/sitemap.xml"] = document(url(A, f"<image:image ><image:loc> {C} </image:loc></image:image>"), url(B))
    same = run("diff", "set", site.url)
    assert (same.exit_code, same.stdout) == (0, "0 added, 0 changed, 0 removed, 2 unchanged.\n")


def test_addresses_are_compared_exactly():
    assert changes([A], [A + "/"]) == [("removed", A), ("added", A + "/")]


@pytest.mark.parametrize(
    "fields", [{"lastmod": "1"}, {"priority": "0.5"}, {"changefreq": "1"}, {"images": [B]}, {"extra": "<a/>"}]
)
def test_any_field_makes_a_change(fields):
    assert changes([Page(A, priority="1")], [Page(A, **{"priority": "1"} | fields)]) == [("changed", A)]
    assert changes([Page(A, priority="1")], [Page(A, **fields)]) == [("changed", A)]


@pytest.mark.parametrize("odd", ["<image:image/>" * 2, "<image:image><image:loc>&#1;</image:loc></image:image>"])
def test_broken_extensions_are_compared_too(odd):
    data = document(url(A, odd), url("", odd), url(B)).encode()
    assert changes(data, data) == []


def test_either_side_may_be_empty():
    assert changes([], [A]) == [("added", A)]
    assert changes([A], []) == [("removed", A)]
    assert changes([], []) == []


def test_summary_shows_only_the_first_changes():
    Path("old.xml").write_text(urlset())
    shown = run("diff", "old.xml", "-", stdin=urlset(*(f"{A}{number}" for number in range(25)))).stdout.splitlines()
    assert shown[9:11] == [f"added    {A}9", "added    15 more; --format jsonl gives them all"]


def test_missing_child_is_not_taken_for_removed_pages():
    Path("sitemap.xml").write_text(sitemapindex(f"{BASE}/a.xml", f"{BASE}/b.xml"))
    Path("a.xml").write_text(urlset(A))
    with pytest.raises(RefusedError, match=r"b\.xml: it is listed but missing"):
        sitemill.diff([A, B], "sitemap.xml")


def test_partitions_on_disk_give_what_dicts_give(monkeypatch):
    monkeypatch.setattr(spill, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(spill, "GROUP_BYTES", 1 << 20)
    draw = random.Random(1).randrange
    old, new = ([(f"{A}{draw(100_000)}", str(draw(3))) for _ in range(120_000)] for _ in range(2))
    before, after = {}, {}
    for rows, firsts in ((old, before), (new, after)):
        for loc, lastmod in rows:
            firsts.setdefault(loc, lastmod)
    expected = [("removed", loc) for loc in before if loc not in after]
    expected += [("changed" if loc in before else "added", loc) for loc in after if after[loc] != before.get(loc)]
    with sitemill.diff(old, new) as found:
        assert [row for frame in found.frames() for row in frame.rows()] == expected
        assert found.added + found.changed + found.unchanged == len(after)
        assert (found.report.read, found.report.duplicates) == (240_000, 240_000 - len(before) - len(after))
