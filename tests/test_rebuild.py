import json
import os
import random
import shutil
import stat
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    BASE,
    ROOT,
    assert_valid,
    content,
    entries,
    run,
    set_entries,
    set_files,
    set_locs,
    sitemapindex,
    urlset,
)

import sitemill
from sitemill import Page

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)


def pages(count=30, start=0, folder="p"):
    return [Page(f"/{folder}/{number}", "2026-01-01") for number in range(start, start + count)]


def build(source, out="out", **options):
    return sitemill.build(source, out, **{"base_url": BASE, "max_urls": 10, "now": NOW} | options)


def snapshot(folder="out"):
    return {
        path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).iterdir() if path.is_file()
    }


def touched(before):
    return sorted(name for name, state in snapshot().items() if before.get(name) != state)


def changes(path="changes.jsonl"):
    lines = map(json.loads, Path(path).read_text().splitlines())
    return sorted((line["change"], line["loc"].removeprefix(BASE)) for line in lines)


def test_same_pages_in_any_order_touch_nothing():
    build(pages())
    before = snapshot()
    report = build(random.Random(1).sample(pages(), 30))
    assert snapshot() == before
    assert {file.status for file in report.files + report.indexes} == {"unchanged"}


def test_insert_delete_and_edit_touch_three_files():
    build(pages(55))
    before, edited = snapshot(), [Page("/new"), *pages(55)]
    edited[35].lastmod = "2026-02-02"
    del edited[13]
    build(edited, changes="changes.jsonl")
    assert touched(before) == ["sitemap-2.xml", "sitemap-4.xml", "sitemap-6.xml", "sitemap.xml"]
    assert changes() == [("added", "/new"), ("changed", "/p/34"), ("removed", "/p/12")]
    old, built = "2026-01-01", NOW.isoformat()
    assert [lastmod for _, lastmod in entries("out/sitemap.xml")] == [old, built, old, "2026-02-02", old, built]
    assert set_locs("out")[-1] == f"{BASE}/new"


def test_index_date_moves_forward_with_every_change():
    dates = []
    for count in (10, 9, 8):
        build(pages(count))
        dates.append(entries("out/sitemap.xml")[0][1])
    assert dates == ["2026-01-01", "2026-06-01T12:00:00+00:00", "2026-06-01T12:00:01+00:00"]


STATES = st.dictionaries(
    st.integers(0, 24), st.sampled_from([None, "2026-01-01", "2026-01-01T10:00:00+00:00"]), min_size=1
)
LAYOUTS = st.fixed_dictionaries(
    {"max_urls": st.integers(2, 6)},
    optional={"max_bytes": st.just(500), "gzip": st.just(True), "pretty": st.just(True), "repack": st.just(True)},
)


@pytest.mark.parametrize("tight", [False, True])
def test_any_history_gives_the_right_set_and_changes(monkeypatch, tight):
    if tight:
        monkeypatch.setattr("sitemill._pipeline.previous._LOT_BYTES", 1)
        monkeypatch.setattr("sitemill._rows.spill.GROUP_BYTES", 2000)

    @settings(max_examples=15)
    @given(st.lists(st.tuples(STATES, LAYOUTS), min_size=2, max_size=4))
    def holds(history):
        shutil.rmtree("out", ignore_errors=True)
        old = {}
        for state, layout in history:
            Path("changes.jsonl").unlink(missing_ok=True)
            new = {f"/p/{number}": lastmod for number, lastmod in state.items()}
            build([Page(*item) for item in new.items()], allow_shrink=True, changes="changes.jsonl", **layout)
            assert sorted(set_entries("out")) == sorted((BASE + path, lastmod) for path, lastmod in new.items())
            assert changes() == sorted(
                [("added", path) for path in new.keys() - old]
                + [("removed", path) for path in old.keys() - new]
                + [("changed", path) for path in new.keys() & old if new[path] != old[path]]
            )
            for file in set_files("out"):
                assert 0 < len(entries(file)) <= layout["max_urls"]
                assert len(content(file)) <= layout.get("max_bytes", 10_000)
            assert not any(entries(file) for file in {*Path("out").glob("sitemap-*")} - {*set_files("out")})
            old = new

    holds()


def test_repack_starts_afresh():
    build(pages())
    report = build(pages()[::-1], repack=True)
    assert set_locs("out") == [BASE + page.loc for page in pages()[::-1]]
    assert report.changes == {"added": 0, "changed": 0, "removed": 0}


def test_changes_not_yet_submitted_are_kept():
    Path("changes.jsonl").write_text('{"change":"added","loc":"/earlier"}')
    build(pages(1), changes="changes.jsonl")
    build(pages(2), changes="changes.jsonl")
    assert changes() == [("added", "/earlier"), ("added", "/p/0"), ("added", "/p/1")]


def test_shrinking_is_refused_with_the_numbers():
    build(pages(100))
    before = snapshot()
    with pytest.raises(sitemill.RefusedError, match=r"31 of the 100 URLs of the set.*--allow-shrink"):
        build(pages(69), changes="changes.jsonl")
    with pytest.raises(sitemill.RefusedError, match="100 of the 100"):
        build(pages(100, folder="renamed"), repack=True)
    assert (snapshot(), os.listdir()) == (before, ["out"])
    assert build(pages(70), dry_run=True).changes["removed"] == 30
    arguments = ["build", "-", "--base-url", BASE, "--out", "out", "--allow-shrink"]
    assert run(*arguments, "50%", stdin="/p/1").exit_code == 2
    assert run(*arguments, stdin="/p/1").exit_code == 0


def test_a_section_or_host_is_guarded_from_100_urls():
    big, options = pages(1000), {"max_urls": 500}
    build({"big": big, "blog": pages(100, folder="b"), "tiny": pages(99, folder="t")}, **options)
    build({"big": big, "blog": pages(100, folder="b")}, **options)
    with pytest.raises(sitemill.RefusedError, match='section "blog"'):
        build({"big": big}, **options)
    urls = [BASE + page.loc for page in big]
    build(urls + [f"https://b.example/{number}" for number in range(100)], "hosts", base_url=None, **options)
    with pytest.raises(sitemill.RefusedError, match=r"https://b\.example"):
        build(urls, "hosts", base_url=None, **options)


def test_unneeded_files_stay_empty_for_30_days():
    build(pages())
    report = build(pages(), gzip=True)
    assert report.retired == ["sitemap-1.xml", "sitemap-2.xml", "sitemap-3.xml"]
    assert (entries("out/sitemap-1.xml"), len(set_locs("out"))) == ([], 30)
    before = snapshot()
    build(pages(), gzip=True, now=NOW + timedelta(days=29))
    assert snapshot() == before
    build(pages(), gzip=True, now=NOW + timedelta(days=30))
    assert sorted(os.listdir("out")) == ["sitemap-1.xml.gz", "sitemap-2.xml.gz", "sitemap-3.xml.gz", "sitemap.xml"]


@pytest.mark.parametrize("kind", ["xml", "txt"])
def test_a_set_with_no_index_also_clears_up(kind):
    build(pages(), format=kind)
    options = {"format": kind, "no_index": True, "max_urls": 100}
    build(pages(), **options)
    assert build(pages(31), **options).changes == {"added": 1, "changed": 0, "removed": 0}
    assert b"/p/" not in content(f"out/sitemap-1.{kind}")
    build(pages(31), now=NOW + timedelta(days=30), **options)
    assert [name for name in os.listdir("out") if name[0] != "."] == [f"sitemap.{kind}"]


def test_other_files_are_never_touched():
    build(pages())
    shutil.copy("out/sitemap-1.xml", "out/copy.xml")
    build(pages(20, folder="other"), index_name="other.xml")
    build(pages(20), allow_shrink=True)
    Path("out/sitemap-3.xml").write_text(urlset(f"{BASE}/by-hand"))  # In place of a retired file.
    before = snapshot()
    build(pages(20), now=NOW + timedelta(days=31))
    assert (touched(before), snapshot().keys()) == (["sitemap.xml"], before.keys())


def test_another_generators_files_need_adopt():
    theirs = {
        "sitemap.xml": sitemapindex(f"{BASE}/posts.xml", f"{BASE}/sitemap-1.xml", f"{BASE}/notes.xml"),
        "posts.xml": urlset(f"{BASE}/post"),
        "sitemap-1.xml": urlset(f"{BASE}/one"),
        "unlisted.xml": urlset(f"{BASE}/two"),
        "notes.xml": "<notes/>",
    }
    os.mkdir("out")
    for name, text in theirs.items():
        Path("out", name).write_text(text)
    before = snapshot()
    with pytest.raises(sitemill.RefusedError, match=r"sitemap\.xml is in the way.*--adopt"):
        build(pages(5))
    assert snapshot() == before
    assert build(pages(5), adopt=True).retired == ["posts.xml"]
    assert touched(before) == ["posts.xml", "sitemap-1.xml", "sitemap.xml"]
    kept = {path.name: path.read_text() for path in Path("out/.sitemill-backup").glob("*/*")}
    assert kept == {name: theirs[name] for name in touched(before)}


@pytest.mark.parametrize("name", ["sitemap.xml", "sitemap-2.xml"])
@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\0\xff garbage"),
        lambda path: path.write_bytes(path.read_bytes()[:400]),
    ],
)
def test_damage_is_reported_and_repaired(name, damage):
    build(pages(25))
    files = {path.name: path.read_bytes() for path in set_files("out")}
    damage(Path("out", name))
    with pytest.raises(sitemill.RefusedError, match="would drop"):
        build(pages(2))
    assert build(pages(25)).count("previous-set-damaged") == 1
    assert {path.name: path.read_bytes() for path in set_files("out")} == files
    assert build(pages(25)).findings == []


def test_a_newer_format_is_left_alone():
    build(pages())
    index = Path("out/sitemap.xml")
    index.write_text(index.read_text().replace("version=1 ", "version=2 "))
    with pytest.raises(sitemill.PublishError, match="newer sitemill"):
        build(pages())


def test_a_set_stored_in_format_1_opens_whole():
    shutil.copytree(ROOT / "tests/data/format-1", "out")
    before = snapshot()
    report = sitemill.build(ROOT / "examples/pages.csv", "out", base_url=BASE, max_urls=3)
    assert (snapshot(), report.findings, report.changes) == (before, [], {"added": 0, "changed": 0, "removed": 0})


def test_index_cannot_name_files_outside_the_folder():
    build(pages())
    Path("precious.xml").write_text("mine")
    index = Path("out/sitemap.xml")
    index.write_text(index.read_text().replace("name=sitemap-1.xml", "name=../precious.xml"))
    build(pages())
    assert (Path("precious.xml").read_text(), len(set_locs("out"))) == ("mine", 30)


@pytest.mark.parametrize("over_http", [False, True])
def test_previous_set_from_elsewhere(site, over_http):
    build(pages(), "live")
    site.routes = {f"/{path.name}": path.read_bytes() for path in Path("live").iterdir()}
    report = build(pages(20)[::-1], previous=site.url if over_http else "live", allow_shrink=50)
    assert ([file.status for file in report.files], report.changes["removed"]) == (["unchanged"] * 2, 10)
    assert content("out/sitemap-1.xml") == content("live/sitemap-1.xml")
    assert entries("out/sitemap-3.xml") == []
    assert_valid(*set_files("out"))


@pytest.mark.parametrize("answer", [(403, {}, ""), (200, {}, "<html>Welcome</html>")])
def test_only_404_means_a_first_run(site, answer):
    assert build(pages(), "first", previous=site.url).changes["added"] == 30
    site.routes["/sitemap.xml"] = answer
    with pytest.raises(sitemill.SitemillError, match="previous set"):
        build(pages(), previous=site.url)
    assert not os.path.exists("out")


def test_published_files_are_readable_under_a_strict_umask():
    umask = os.umask(0o077)
    try:
        build(pages(), "site/out")
    finally:
        os.umask(umask)
    assert all(path.stat().st_mode & stat.S_IROTH for path in [Path("site"), *Path("site").rglob("*")])


def test_adopt_leaves_outside_sitemaps_alone():
    os.mkdir("out")
    Path("out/sitemap.xml").write_text(sitemapindex(f"{BASE}/blog.xml", "https://other.example/news.xml"))
    for name in ("blog.xml", "news.xml"):
        Path("out", name).write_text(urlset(f"{BASE}/post"))
    assert build(pages(), adopt=True, also_index="/blog.xml").retired == []
    with pytest.raises(sitemill.OptionError, match="own files"):
        build(pages(), also_index="/sitemap.xml")


def test_a_lone_text_file_at_its_address_is_guarded(site):
    site.routes["/sitemap.txt"] = "".join(f"{BASE}{page.loc}\n" for page in pages())
    with pytest.raises(sitemill.RefusedError, match="28 of the 30"):
        build(pages(2), previous=site.url, format="txt", no_index=True)


def test_changes_far_into_a_large_file_are_found():
    pages = {f"{BASE}/{number}/{'a' * 1500}": "2026-01-01" for number in range(7000)}
    sitemill.build(pages.items(), "out")
    locs = list(pages)
    pages[locs[6900]] = "2026-02-02"
    del pages[locs[3500]]
    report = sitemill.build(reversed(pages.items()), "out")
    assert report.changes == {"added": 0, "changed": 1, "removed": 1}
    assert set_locs("out") == list(pages)
