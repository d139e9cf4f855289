"""Whenever a build stops, the index lists only whole files, and the next run finishes the job."""

import hashlib
import itertools
import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest
from lxml import etree
from support import BASE, COMMAND, content, entries, set_entries, set_files, sitemapindex, urlset

import sitemill

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")

OLD = dict.fromkeys(range(16), "2026-01-01")
# In files of four: the first is untouched, the second edited, the third emptied, the fourth shortened. Two are new.
NEW = dict.fromkeys(range(20, 26), "2026-02-01") | {n: OLD[n] for n in (*range(8), 12, 13, 14)} | {5: "2026-03-01"}
EARLIER, NOW, MONTHS_LATER = (f"2026-{month}-01T12:00:00+00:00" for month in ("05", "06", "09"))


@pytest.fixture(scope="module")
def doomed():
    """Gives the exit code of a build in the folder "work" that meets the given fate."""
    script = Path(__file__).with_name("doomed_builds.py")
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as forker:

        def attempt(job, **fate):
            print(json.dumps(job | fate | {"folder": str(Path("work").absolute())}), file=forker.stdin, flush=True)
            return int(forker.stdout.readline())

        yield attempt


def job_for(pages, now=NOW, **options):
    rows = "".join(f"/{number},{day}\n" for number, day in pages.items())
    source = Path(hashlib.sha256(rows.encode()).hexdigest()[:8] + ".csv").absolute()
    source.write_text("loc,lastmod\n" + rows)
    usual = {"base_url": BASE, "max_urls": 4, "allow_shrink": True, "changes": "changes.jsonl", "now": now}
    return {"source": str(source), "options": usual | options}


def finish(job, folder):
    here = {"now": datetime.fromisoformat(job["options"]["now"]), "changes": f"{folder}/changes.jsonl"}
    return sitemill.build(job["source"], f"{folder}/out", **job["options"] | here)


def snapshot(folder):
    return {str(path.relative_to(folder)): content(path) for path in Path(folder).rglob("*") if path.is_file()}


def changes_in(files):
    return {tuple(json.loads(line).values()) for line in files.get("changes.jsonl", b"").splitlines()}


def listed(files):
    """The lastmod of each file that the index lists."""
    root = etree.fromstring(files.get("out/sitemap.xml", b"<none/>"))
    found = root.iterfind("{*}sitemap")
    return {"out/" + each.findtext("{*}loc").rpartition("/")[2]: each.findtext("{*}lastmod") for each in found}


def locs_in(data):
    return re.findall(r"(?m)(?:<loc>|^)(https://[^<\s]+)", data.decode())


def pages_in(files):
    return sorted(loc for name in listed(files) for loc in locs_in(files[name]))


class Rebuild:
    """A set before and after an undisturbed run, to hold disturbed runs against."""

    def __init__(self, history, job):
        self.job = job
        self.finished_from = []
        Path("before/out").mkdir(parents=True)
        for step in history:
            step() if callable(step) else finish(step, "before")
        Path("before/changes.jsonl").write_text('{"change":"added","loc":"https://example.com/unsent"}\n')
        self.before = snapshot("before")
        self.reset()
        finish(job, "work")
        self.after = snapshot("work")
        self.reset()

    def reset(self):
        shutil.rmtree("work", ignore_errors=True)
        shutil.copytree("before", "work")

    def assert_whole(self):
        now = snapshot("work")
        assert now.get("out/sitemap.xml") in (self.before.get("out/sitemap.xml"), self.after["out/sitemap.xml"])
        for name in listed(now):
            assert now[name] in (self.before.get(name), self.after.get(name)), name
            assert locs_in(now[name]), f"{name} is retired and still listed"
        if any(now.get(name) != self.before.get(name) for name in self.after if name.startswith("out/sitemap")):
            assert changes_in(now) == changes_in(self.after)

    def assert_finished(self):
        """Many kills leave the same state, apart from how much is staged. One run from each state is enough."""
        left = {"staged" if "staging/" in name else (name, data) for name, data in snapshot("work").items()}
        if left in self.finished_from:
            return
        self.finished_from.append(left)
        finish(self.job, "work")
        now = snapshot("work")
        assert changes_in(now) >= changes_in(self.after)
        if not self.job["options"].get("repack"):  # There, a page that is between two files counts as added.
            assert changes_in(now) == changes_in(self.after)
        if self.job["options"].get("adopt"):  # Pages stay in the files that the killed run added, so numbers differ.
            assert pages_in(now) == pages_in(self.after)
            retired = {"out/" + name for name in re.findall(r"retired=(\S+)", now["out/sitemap.xml"].decode())}
            assert not any(locs_in(now[name]) for name in retired)
            backups = {name: data for name, data in self.after.items() if "backup" in name}
            assert now.keys() == {"changes.jsonl", "out/sitemap.xml", *listed(now), *retired, *backups}
            assert backups.items() <= now.items()
        else:
            assert (sorted(now), list(listed(now))) == (sorted(self.after), list(listed(self.after)))
            for name in now.keys() - {"changes.jsonl"} - ({"out/sitemap.xml"} if listed(now) else set()):
                assert now[name] == self.after[name], name
        for name, lastmod in listed(now).items():
            assert hashlib.sha256(now[name]).hexdigest().encode() in now["out/sitemap.xml"]
            if earlier := listed(self.before).get(name):
                assert lastmod == earlier if now[name] == self.before[name] else lastmod > earlier, name


def another_generator():
    Path("before/out/sitemap.xml").write_text(sitemapindex(f"{BASE}/sitemap-1.xml", f"{BASE}/posts.xml"))
    for name in ("sitemap-1.xml", "posts.xml"):
        Path("before/out", name).write_text(urlset(f"{BASE}/{name}/page"))


def old(**options):
    return job_for(OLD, EARLIER, **options)


REBUILDS = {
    "edits": lambda: Rebuild([old()], job_for(NEW)),
    "first build": lambda: Rebuild([], job_for(OLD, max_urls=8)),
    "to gzip": lambda: Rebuild([old(max_urls=8)], job_for(NEW, gzip=True, max_urls=12)),
    "text": lambda: Rebuild([old(format="txt")], job_for(NEW, format="txt")),
    "repack": lambda: Rebuild([old()], job_for(NEW, repack=True, max_urls=6)),
    "expiry": lambda: Rebuild([old(max_urls=8, gzip=True), old(max_urls=8)], job_for(OLD, MONTHS_LATER, max_urls=8)),
    "adoption": lambda: Rebuild([another_generator], job_for(OLD, adopt=True, max_urls=8)),
    "to one file": lambda: Rebuild([old(max_urls=8)], job_for(NEW, no_index=True, repack=True, max_urls=99)),
    "from one file": lambda: Rebuild([old(no_index=True, max_urls=99)], job_for(NEW, max_urls=12)),
}


@pytest.mark.parametrize("name", REBUILDS)
def test_killed_before_each_step(doomed, name):
    rebuild = REBUILDS[name]()
    for step in itertools.count(1):
        if (code := doomed(rebuild.job, kill_at=step)) == 0:
            break
        assert code == -signal.SIGKILL
        print("killed at step", step)
        rebuild.assert_whole()
        rebuild.assert_finished()
        rebuild.reset()
    assert snapshot("work") == rebuild.after
    assert step > (15 if name == "expiry" else 24)  # Over 200 kills in all.


def test_killed_by_the_clock(doomed):
    rebuild = REBUILDS["edits"]()
    started = time.monotonic()
    assert doomed(rebuild.job) == 0
    seconds, kills = time.monotonic() - started, 0
    for share in itertools.cycle(range(1, 20, 2)):
        rebuild.reset()
        killed = doomed(rebuild.job, kill_after=seconds * share / 20) == -signal.SIGKILL
        rebuild.assert_whole()
        rebuild.assert_finished()
        seconds *= 1 if killed else 0.9
        if (kills := kills + killed) == 10:
            break


def test_a_killed_rebuild_can_be_taken_back(doomed):
    """The next run has the old pages again, so it would not itself come across the files that the killed one added."""
    rebuild, taken_back = REBUILDS["text"](), job_for(OLD, format="txt")
    for step in itertools.count(12):
        if doomed(rebuild.job, kill_at=step) == 0:
            break
        finish(taken_back, "work")
        now = snapshot("work/out")
        live = [path.name for path in set_files("work/out")]
        assert pages_in(snapshot("work")) == pages_in(rebuild.before), step
        for name in now.keys() - {"sitemap.xml", *live}:
            assert (now[name], f"retired={name} ".encode() in now["sitemap.xml"]) == (b"", True), (step, name)
        rebuild.reset()


def test_no_space_at_each_step(doomed):
    rebuild, failures = REBUILDS["edits"](), 0
    for step in itertools.count(1):
        if (code := doomed(rebuild.job, fail_at=step)) == 0:
            break
        assert code in (2, 3)
        failures += code == 2
        rebuild.assert_whole()
        rebuild.assert_finished()
        rebuild.reset()
    assert failures > 15


@pytest.mark.parametrize("die_writing", [False, True], ids=["error", "killed"])
@pytest.mark.parametrize("room", [0, 300, 700, 1000])
def test_a_write_that_is_cut_short_changes_nothing(doomed, room, die_writing):
    rebuild = REBUILDS["edits"]()
    assert doomed(rebuild.job, room=room, die_writing=die_writing) == (-signal.SIGXFSZ if die_writing else 2)
    assert {
        name: data for name, data in snapshot("work").items() if not (die_writing and "/." in "/" + name)
    } == rebuild.before
    rebuild.assert_finished()


def generation(number, size):
    return [sitemill.Page(f"/{page}", f"{2000 + number}-01-01") for page in range(size)]


def test_a_polling_reader_sees_only_whole_files():
    def build(number):
        size = 6000 if number % 2 else 2000
        sitemill.build(
            generation(number, size), "out", base_url=BASE, max_urls=1000, allow_shrink=True, gzip=number % 3 == 0
        )

    def poll():
        years = set()
        while not done.is_set():
            for path in set_files("out"):
                found = entries(path)  # Empty if it has been retired since the index was read.
                assert (len(found), len({day for _, day in found})) in ((1000, 1), (0, 0))
                years |= {day for _, day in found}
        return years

    build(0)
    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(poll)
        try:
            for number in range(1, 8):
                build(number)
        finally:
            done.set()
    assert len(reader.result()) >= 4


def test_a_build_waits_for_one_that_is_publishing():
    def hold(stage, *_):
        if Path("out/.sitemill-staging").exists() and not rivals:
            rivals.append(subprocess.Popen([*COMMAND, "build", "rival.csv", "--base-url", BASE, *flags]))
            with pytest.raises(subprocess.TimeoutExpired):
                rivals[0].wait(2 * alone)

    rivals, flags = [], ["--out", "out", "--max-urls", "100", "--changes", "changes.jsonl"]
    Path("rival.csv").write_text("loc,lastmod\n" + "".join(f"/{page},2002-01-01\n" for page in range(900)))
    started = time.monotonic()
    subprocess.run([*COMMAND, "build", "rival.csv", "--base-url", BASE, *flags], check=True)
    alone = time.monotonic() - started
    Path("changes.jsonl").unlink()
    sitemill.build(generation(1, 1000), "out", base_url=BASE, max_urls=100, changes="changes.jsonl", progress=hold)
    assert rivals[0].wait(60) == 0
    assert set_entries("out") == [(f"{BASE}/{page}", "2002-01-01") for page in range(900)]
    changes = [json.loads(line)["change"] for line in Path("changes.jsonl").read_text().splitlines()]
    assert (sorted(changes[:1000]), sorted(changes[1000:])) == (
        ["added"] * 100 + ["changed"] * 900,
        ["changed"] * 900 + ["removed"] * 100,
    )
    assert not list(Path("out").glob(".*"))
