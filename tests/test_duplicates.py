"""Dedupe against a plain dictionary, however the rows fall into batches, spill to disk or collide in their hashes."""

import contextlib
import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BASE, set_entries, set_locs

import sitemill
from sitemill import Page, Sources

PATHS = st.builds(
    "/{}{}{}".format,
    st.sampled_from(["a", "A", "%61", "b", "c/d"]),
    st.sampled_from(["", "/"]),
    st.sampled_from(["", "?p=2"]),
)
DATES = st.sampled_from([None, "2026-01-01", "2026-02-02"])


def expected(rows):
    first = {}
    for path, lastmod in rows:
        entry = first.setdefault(path.replace("%61", "a").replace("/?", "?").rstrip("/"), [BASE + path, None])
        entry[1] = entry[1] or lastmod
    return [tuple(entry) for entry in first.values()]


def in_batches(rows, size):
    return Sources([Page(*row) for row in rows[start : start + size]] for start in range(0, len(rows), size))


@pytest.mark.parametrize("colliding", [False, True])
def test_first_spelling_stays_and_is_filled_from_later_ones(monkeypatch, colliding):
    monkeypatch.setattr("sitemill._rows.spill.IN_MEMORY_BYTES", 0)
    monkeypatch.setattr("sitemill._rows.spill.GROUP_BYTES", 3000)
    monkeypatch.setattr("sitemill._pipeline.intake.Reader.tasks", uncoalesced)
    if colliding:
        monkeypatch.setattr(pl.Series, "hash", lambda values: values.str.len_bytes().cast(pl.UInt64) % 2)

    @settings(max_examples=25)
    @given(st.lists(st.tuples(PATHS, DATES), min_size=1, max_size=25), st.integers(1, 25))
    def holds(rows, size):
        shutil.rmtree("out", ignore_errors=True)
        report = sitemill.build(in_batches(rows, size), "out", base_url=BASE, max_urls=4)
        assert set_entries("out") == expected(rows)
        assert report.duplicates == len(rows) - len(expected(rows))

    holds()


def uncoalesced(reader, source):
    return (task for each in source for task in reader._input(each))


def test_bytes_do_not_depend_on_batch_size(monkeypatch):
    monkeypatch.setattr("sitemill._pipeline.intake.Reader.tasks", uncoalesced)
    rows = [(f"/é {n % 70}" + "x" * (n % 70), f"2026-01-{n % 28 + 1:02}" if n % 3 else None) for n in range(100)]
    results = []
    for size in (1, 7, 100):
        sitemill.build(in_batches(rows, size), f"out{size}", base_url=BASE, max_urls=9, max_bytes=1200)
        results.append({path.name: path.read_bytes() for path in Path(f"out{size}").iterdir()})
    assert results[0] == results[1] == results[2]


def test_exact_keeps_slashes_apart():
    sitemill.build(["/a", "/a/", "/%61"], "out", base_url=BASE, dedupe="exact")
    assert set_locs("out") == [f"{BASE}/a", f"{BASE}/a/"]


def test_extensions_are_filled_from_a_later_batch():
    pages = ["/a", *(f"/p/{n}" for n in range(60_000)), Page("/a/", priority=0.5, images=["/i.png"])]
    sitemill.build(pages, "out", base_url=BASE)
    first = next(iter(sitemill.read("out")))
    assert (first.loc, first.priority, first.images[0].loc) == (f"{BASE}/a", "0.5", f"{BASE}/i.png")


def test_date_order_is_settled_by_a_later_batch():
    pages = [Page(f"/p/{n}", "03/04/2026") for n in range(60_000)] + [Page("/z", "25/04/2026")]
    sitemill.build(pages, "out", base_url=BASE)
    assert {lastmod for _, lastmod in set_entries("out")} == {"2026-04-03", "2026-04-25"}


def test_spill_leaves_nothing_in_its_folder(monkeypatch):
    monkeypatch.setattr("sitemill._rows.spill.IN_MEMORY_BYTES", 0)
    os.mkdir("spill")
    assert sitemill.build(["/a", "/a"], "out", base_url=BASE, spill_dir="spill").duplicates == 1
    assert os.listdir("spill") == []
    with pytest.raises(sitemill.OptionError, match="--spill-dir"):
        sitemill.build(["/a"], "out", base_url=BASE, spill_dir="missing")


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="files with no name are seen through /proc")
def test_spill_is_given_back_as_the_files_are_written(monkeypatch):
    for name, value in {"spill.IN_MEMORY_BYTES": 0, "spill.FILE_BYTES": 1}.items():
        monkeypatch.setattr(f"sitemill._rows.{name}", value)
    monkeypatch.setattr("sitemill._sources.records.BATCH_ROWS", 2000)
    os.mkdir("spill")
    sizes = []

    def measure(*_):
        sizes.append(0)
        for entry in os.scandir("/proc/self/fd"):
            with contextlib.suppress(FileNotFoundError):
                sizes[-1] += entry.stat().st_size * os.readlink(entry).startswith(os.path.abspath("spill"))

    sitemill.build(
        (f"/{number}" for number in range(60_000)), "out", base_url=BASE, spill_dir="spill", progress=measure
    )
    assert sizes[-1] * 4 < max(sizes)
    measure()
    assert sizes[-1] == 0
