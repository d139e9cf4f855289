"""The library inside other programs: threads, event loops, notebooks and forked workers."""

import asyncio
import dataclasses
import enum
import io
import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest
from support import BASE, content, set_files, set_locs, urlset

import sitemill
from sitemill import Image, Page, Section, Sources

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

PATHS = [f"/p/{number}" for number in range(12_000)]
LOCS = [BASE + path for path in PATHS]


def in_forked_worker(work):
    """Run `work` in a daemonic fork of a process whose Polars has been at work, as a Celery worker is."""
    sitemill.build(PATHS, "warm", base_url=BASE)
    failures = multiprocessing.SimpleQueue()

    def child():
        try:
            work()
            with pytest.raises(ChildProcessError):
                os.waitpid(-1, os.WNOHANG)
        except BaseException:
            failures.put(traceback.format_exc())

    worker = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    worker.start()
    worker.join(90)
    worker.kill()
    assert failures.empty(), failures.get()
    assert worker.exitcode == 0


def test_from_several_threads():
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda out: sitemill.build(iter(PATHS), out, base_url=BASE), "abc"))
    assert [set_locs(out) for out in "abc"] == [LOCS] * 3


def test_from_a_running_event_loop(site):
    site.routes["/sitemap.xml"] = urlset(*LOCS[:3])

    async def handler():
        return sitemill.build(f"{site.url}/sitemap.xml", "out", base_url=BASE)

    assert asyncio.run(handler()).written == 3


def test_from_a_notebook(site):
    from jupyter_client.manager import run_kernel

    site.routes["/sitemap.xml"] = urlset(*LOCS[:3])
    with run_kernel(stderr=subprocess.DEVNULL) as kernel:
        cell = f"import sitemill; sitemill.build('{site.url}/sitemap.xml', 'out', base_url='{BASE}')"
        assert kernel.execute_interactive(cell, timeout=90)["content"]["status"] == "ok"
    assert set_locs("out") == LOCS[:3]


def test_every_kind_of_source_in_a_forked_worker():
    import pandas
    import pyarrow

    @dataclasses.dataclass
    class Local:
        url: str
        changefreq: enum.Enum
        images: object

    class Lazy:
        def __str__(self):
            return "/lazy"

    def reused():
        row = {}
        for number in range(3):
            row["loc"] = f"/reused/{number}"
            yield row

    def rows():
        database = sqlite3.connect(":memory:")
        database.row_factory = sqlite3.Row
        yield from database.execute("select '/row' as url, '2024-05-01' as updated_at")
        database.close()

    Path("a.csv").write_text("loc\n/file\nbad\n")
    moment = datetime(2024, 5, 1, 10, tzinfo=UTC)
    frame = pl.DataFrame({"url": ["/polars"], "lastmod": [moment], "images": [["/a.png"]]})
    frame = frame.with_columns(changefreq=pl.lit("daily", pl.Enum(["daily"])))
    series, scan = pl.Series(["/series"]), pl.scan_csv("a.csv").select(loc="/scan" + pl.col("loc"))
    often = enum.Enum("Often", {"DAILY": "daily"}).DAILY

    def build(out):
        stages = []
        sources = {
            "generator": (path for path in PATHS),
            "objects": [Page("/page", date(2024, 5, 1), images=[Image("/b.png")]), ("/tuple", moment), Lazy()],
            "classes": Sources([[Local("/local", often, iter(["/c.png"]))], reused(), rows()]),
            "files": Sources([[Path("a.csv")], io.BytesIO(b"/bytes\n"), io.StringIO("/text/é\n")]),
            "polars": Sources([frame, series, scan]),
            "others": Sources([pandas.DataFrame({"url": ["/pandas"]}), pyarrow.table({"url": ["/arrow"]}).to_reader()]),
        }
        sections = {name: Section(source) for name, source in sources.items()}
        report = sitemill.build(sections, Path(out), base_url=BASE, progress=lambda *told: stages.append(told))
        assert stages
        return report, [content(file) for file in set_files(out)]

    expected = build("here")
    assert expected[0].written == len(PATHS) + 17

    def work():
        assert build("there") == expected

    in_forked_worker(work)


def test_failures_in_a_forked_worker_keep_their_type_and_change_nothing():
    class LocalError(Exception):
        pass

    def failing():
        yield from PATHS
        raise LocalError

    def stop(*_):
        raise LocalError

    def time_limit(*_):
        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, 0.001)

    def work():
        before = sorted(Path("warm").iterdir())
        for source, progress in [(failing(), None), (PATHS * 9, stop), (PATHS * 9, time_limit)]:
            with pytest.raises(LocalError):
                sitemill.build(source, "warm", base_url=BASE, max_urls=100, progress=progress)
            assert sorted(Path("warm").iterdir()) == before
        with pytest.raises(sitemill.StrictError) as caught:
            sitemill.build(["/a", "bad"], "out", base_url=BASE, strict=True)
        assert caught.value.report.skipped == 1
        with pytest.raises(sitemill.OptionError, match="give the DataFrame"):
            sitemill.build(lazy, "out", base_url=BASE)

    lazy = pl.LazyFrame({"loc": PATHS})
    in_forked_worker(work)


def test_lazy_results_in_a_forked_worker():
    def work():
        entries = sitemill.read("warm")
        assert [page.loc for page in entries] == LOCS
        assert entries.report.read == len(LOCS)
        assert not hasattr(entries, "nothing")
        with sitemill.diff("warm", [*LOCS[1:], BASE + "/new"]) as changes:
            assert changes
            assert (changes.added, changes.removed) == (1, 1)
            assert [loc for frame in changes.frames() for loc in frame["loc"]] == [LOCS[0], BASE + "/new"]

    in_forked_worker(work)


def test_when_only_the_child_imports_sitemill():
    program = f"""
import os, polars
polars.DataFrame({{"a": range(100_000)}}).group_by("a").len()
if not os.fork():
    import signal, sitemill
    signal.alarm(80)
    sitemill.build({PATHS[:3]}, "out", base_url="{BASE}")
else:
    os.wait()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert set_locs("out") == LOCS[:3]
