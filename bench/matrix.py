"""Every command through every interface on every shape of input, as a Markdown table for each interface.

A cell gives the seconds, and then the time per byte read as a multiple of the main build's. None should pass 3.
"""

import argparse
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness import BASE, HERE, SITEMILL, Timing, add_arguments, emptied, made, main_csv, measure, size_of, work_folder
from shapes import TITLES, shape_csv, sitemaps_of

sys.path.append(str(HERE.parent / "tests"))

from browsing import chromium, drop, opened, page_server

MOST_TIMES = 3
MOST_FILES_ON_THE_PAGE = 999  # And their index.
# Playwright's own waiting looks only twice a second.
_UNTIL_DONE = """() => new Promise((done) => setInterval(
    () => document.querySelector("#result .stack, #problem .notice") && done(), 20))"""


class Shape(NamedTuple):
    title: str
    table: Path
    sitemaps: Path  # The same rows as they are, faults included.
    options: dict[str, object]


class Job(NamedTuple):
    name: str
    inputs: list[Path]
    out: Path | None
    options: dict[str, object]


Timer = Callable[[Job], Timing]


def shapes(work: Path, rows: int, tiny_files: int) -> Iterator[Shape]:
    def shape(title: str, table: Path, options: dict[str, object], per_file: int = 50_000) -> Shape:
        return Shape(title, table, made(work / f"{table.stem}-by-{per_file}", sitemaps_of(table, per_file)), options)

    main, based = main_csv(work, rows), {"base_url": BASE}
    yield shape("The main case", main, based)
    for name, title in TITLES.items():
        table = shape_csv(work, name, rows)
        yield shape(title, table, {} if name == "hosts" else based, 20_000 if name == "long" else 50_000)
    tiny = shape(f"{tiny_files:,} small files", main, based, -(-rows // tiny_files))
    yield tiny._replace(table=tiny.sitemaps / "sitemap.xml")
    yield shape("`--max-urls 100`", main, based | {"max_urls": 100})


def jobs(shape: Shape, out: Path) -> Iterator[Job]:
    yield Job("build", [shape.table], out / "built", shape.options)
    yield Job("rebuild", [shape.table], out / "built", shape.options)
    yield Job("split", [shape.sitemaps], out / "split", shape.options)
    yield Job("merge", [shape.sitemaps], out / "merged.xml", shape.options)
    if "max_urls" not in shape.options:
        yield Job("list", [shape.sitemaps], None, {})
        yield Job("check", [shape.sitemaps], None, {})
        yield Job("diff", [shape.sitemaps, shape.sitemaps], None, {})


def bytes_read(job: Job) -> int:
    read = [path.parent if path.name == "sitemap.xml" else path for path in job.inputs]
    return sum(map(size_of, read)) + (size_of(job.out) if job.name == "rebuild" else 0)


@contextmanager
def command_line(work: Path) -> Iterator[Timer]:
    def timed(job: Job) -> Timing:
        options = job.options | ({"out": job.out} if job.out else {})
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return measure([*SITEMILL, job.name.removeprefix("re"), *job.inputs, *flags])

    yield timed


@contextmanager
def python(work: Path) -> Iterator[Timer]:
    def timed(job: Job) -> Timing:
        paths = [str(path) for path in (*job.inputs, job.out) if path]
        call = f"sitemill.{job.name.removeprefix('re')}(*{paths}, **{job.options})"
        if job.name == "list":
            call = f"for _ in sitemill.read(*{paths}).frames(): pass"
        return measure([sys.executable, "-c", f"import sitemill\n{call}"])

    yield timed


@contextmanager
def web_page(work: Path) -> Iterator[Timer]:
    """From the drop to the result on screen."""

    def timed(job: Job) -> Timing:
        page.reload()
        page.get_by_role("radio", name=job.name.replace("diff", "compare")).check(force=True)
        for name, value in job.options.items():
            if (field := page.locator(f"#job [name={name}]")).is_visible():  # Merge has no limit to set.
                field.fill(str(value))
        time.sleep(1)  # Nobody drops a file in a page's first second, which is when the server's worker loads.
        started = time.perf_counter()
        for box, folder in zip(("#input", "#newer"), job.inputs, strict=False):
            drop(page, box, *folder.iterdir())
        page.keyboard.press("Control+Enter")
        page.evaluate(_UNTIL_DONE)
        seconds = time.perf_counter() - started
        assert not (problem := page.inner_text("#problem")), problem
        return Timing(seconds)

    (folder := work / "page").mkdir(exist_ok=True)
    with page_server(folder) as server, chromium() as browser, opened(browser, server.url) as page:
        yield timed


INTERFACES = {
    "command-line": (command_line, ["build", "rebuild", "split", "merge", "list", "check", "diff"], 5_000),
    "python": (python, ["build", "rebuild", "split", "merge", "list", "check", "diff"], 5_000),
    "web-page": (web_page, ["split", "merge", "check", "diff"], MOST_FILES_ON_THE_PAGE),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interfaces", nargs="*", metavar="INTERFACE", help=f"{', '.join(INTERFACES)}; all by default")
    arguments = add_arguments(parser, rounds=1).parse_args()
    work, rows = work_folder(arguments), int(2_000_000 * arguments.scale)
    out, table = work / "out", main_csv(work, rows)

    def main_build() -> float:
        emptied(out)()
        os.sync()
        return measure([*SITEMILL, "build", table, "--base-url", BASE, "--out", out]).seconds

    for interface in arguments.interfaces or INTERFACES:
        start, names, tiny_files = INTERFACES[interface]
        seconds_per_byte = (main_seconds := statistics.median(main_build() for _ in range(5))) / size_of(table)
        print(f"\n{interface}, beside a main build of {main_seconds:.2f} s\n")
        print(f"| Input | {' | '.join(names)} | MB |\n|---|{'--:|' * (len(names) + 1)}")
        with start(work) as timed:
            for shape in (each for each in shapes(work, rows, tiny_files) if re.search(arguments.only, each.title)):
                timings, sizes = {name: [] for name in names}, {}
                for _ in range(arguments.rounds):
                    emptied(out)()
                    for job in (job for job in jobs(shape, out) if job.name in names):
                        os.sync()
                        sizes[job.name] = bytes_read(job)
                        timings[job.name].append(timed(job))
                cells = [cell(timings[name], sizes.get(name, 0) * seconds_per_byte) for name in names]
                megabytes = max(timing.megabytes for each in timings.values() for timing in each)
                print(f"| {shape.title} | {' | '.join(cells)} | {f'{megabytes:.0f}' * bool(megabytes)} |", flush=True)


def cell(timings: list[Timing], at_main_speed: float) -> str:
    if not timings:
        return ""
    seconds = statistics.median(timing.seconds for timing in timings)
    text = f"{seconds:.2f}, {seconds / at_main_speed:.1f}x"
    return f"**{text}**" if seconds > MOST_TIMES * at_main_speed else text


if __name__ == "__main__":
    main()
