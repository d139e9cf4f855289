"""Other sources, formats and options, each beside the main build. None may take over 3 times as long per byte read."""

import contextlib
import functools
import http.server
import re
import subprocess
import sys
import threading

import polars as pl
from databases import mariadb_with
from harness import BASE, SITEMILL, Case, emptied, made, main_csv, size_of
from shapes import rich_jsonl, shape_csv, videos_jsonl

MOST_TIMES = 3
FLAGS = [
    "--pretty",
    "--section-by segment",
    "--sort-query --drop-params utm_*",
    "--format txt",
    "--format rss",
    "--format atom",
]
OBJECTS = {
    "a data frame": "frame",
    "strings": 'frame["loc"].to_list()',
    "dicts": "frame.iter_rows(named=True)",
    "`Page`s": "(sitemill.Page(*row) for row in frame.iter_rows())",
}
ELEMENTS = ["<m:mobile/>", "<m:stock>4</m:stock>", '<m:offer id="7"><m:price>4</m:price></m:offer>']
SHEET_ROWS = 1_000_000  # A sheet holds little more.


class Corners:
    def __init__(self, work, rows):
        self.work, self.rows, self.out = work, rows, work / "out"
        self.main = main_csv(work, rows)

    def build(self, *arguments):
        return [*SITEMILL, "build", *arguments, "--base-url", BASE, "--out", self.out]

    def case(self, name, command, read=None):
        """`read` is the input, or its size as a share of the main case's. Nothing counts as less for being packed."""
        share = read if isinstance(read, float) else max(1, size_of(read or self.main) / size_of(self.main))
        at_least = 1 / (MOST_TIMES * share)
        return Case(name, command, "main build", self.build(self.main), at_least, None, emptied(self.out), share=share)

    def split(self, name, source, *flags):
        def write(to):
            command = [*SITEMILL, "split", source, "--base-url", BASE, "--out", to, *flags]
            subprocess.run(command, check=True, capture_output=True)

        return made(self.work / f"{name}-{self.rows}", write)

    def options(self):
        for flags in FLAGS:
            yield self.case(f"`{flags}`", self.build(self.main, *flags.split()))
        videos = videos_jsonl(self.work, self.rows // 10)
        yield self.case("`--format mrss`, a tenth as many videos", self.build(videos, "--format", "mrss"), videos)
        yield self.case("`--changes`", self.build(self.main, "--changes", self.out / "changes.jsonl"))
        robots = self.work / "robots.txt"
        robots.write_text("User-agent: *\nDisallow: /brands/ka\nDisallow: /*?color=lo\n")
        yield self.case("`--robots` that blocks one URL in a hundred", self.build(self.main, "--robots", robots))
        hosts = shape_csv(self.work, "hosts", self.rows)
        fewer = made(
            self.work / f"fewer-hosts-{self.rows}.csv",
            lambda to: to.write_bytes(re.sub(rb"//shop\d*(\d\d)\.", rb"//shop\1.", hosts.read_bytes())),
        )
        for count, source in {"110": fewer, "5,000": hosts}.items():
            command = [*SITEMILL, "build", source, "--by-host", "--out", self.out]
            yield self.case(f"`--by-host`, {count} hosts", command, source)
        row = pl.int_range(pl.len())
        groups = made(
            self.work / f"groups-{self.rows}.csv",
            lambda to: (
                pl.read_csv(self.main)
                .with_columns(group=row // 2, lang=pl.lit(pl.Series(["en", "de"])).gather(row % 2))
                .write_csv(to)
            ),
        )
        yield self.case("Translations by `group`, two to a page", self.build(groups), groups)

    def tables(self):
        main = self.main
        writers = {
            "jsonl": lambda path: pl.read_csv(main).write_ndjson(path),
            "json": lambda path: pl.read_csv(main).write_json(path),
            "parquet": lambda path: pl.read_csv(main, try_parse_dates=True).write_parquet(path),
            "txt": lambda path: pl.read_csv(main).write_csv(path, separator="|", include_header=False),
            "csv.gz": lambda path: path.write_bytes(subprocess.check_output(["gzip", "-c", main])),
        }
        for suffix, write in writers.items():
            source = made(self.work / f"main-{self.rows}.{suffix}", write)
            yield self.case(f"From {suffix}", self.build(source), source)
        rows = min(self.rows, SHEET_ROWS)
        book = made(
            self.work / f"main-{rows}.xlsx",
            lambda path: pl.read_csv(main, n_rows=rows).write_excel(_workbook(path)).close(),
        )
        yield self.case(f"From xlsx, {rows:,} rows", self.build(book), rows / self.rows)
        yield self.case("From standard input", ["sh", "-c", 'cat "$0" | "$@"', main, *self.build("-")])
        with _served(self.work) as address:
            yield self.case("From HTTP", self.build(f"{address}/{main.name}"))
        with mariadb_with(main) as url:  # The other databases have targets of their own.
            yield self.case("From MariaDB", self.build(url, "--query", "select loc, lastmod from pages"))

    def objects(self):
        for name, pages in OBJECTS.items():
            script = "import sys, polars, sitemill\nframe = polars.read_csv(sys.argv[1])\n"
            script += f"sitemill.build({pages}, sys.argv[2], base_url={BASE!r})"
            yield self.case(f"From {name}, in Python", [sys.executable, "-c", script, self.main, self.out])

    def sitemaps(self):
        published = self.split("set", self.main)
        packed = self.split("set-gzip", self.main, "--gzip")
        yield self.case("From gzipped sitemaps", self.build(packed / "sitemap.xml"), published)
        videos = videos_jsonl(self.work, self.rows // 10)
        for kind, source in {"txt": self.main, "rss": self.main, "atom": self.main, "mrss": videos}.items():
            folder = self.split(f"set-{kind}", source, "--format", kind)
            yield self.case(f"From a set of {kind}", self.build(folder / "sitemap.xml"), folder)
        for name, source in {"videos": videos, "alternates and images": rich_jsonl(self.work, self.rows // 10)}.items():
            folder = self.split(f"set-{source.stem}", source)
            yield self.case(f"From sitemaps with {name}", self.build(folder / "sitemap.xml"), folder)
            yield self.case(f"`check` of sitemaps with {name}", [*SITEMILL, "check", folder], folder)
        for number, element in enumerate(ELEMENTS):
            write = functools.partial(_with_element, published, element)
            source = made(self.work / f"unknown-{number}-{self.rows}.xml", write)
            yield self.case(f"From entries with `{element}`", self.build(source), source)
        yield self.case("`check` of the last of these", [*SITEMILL, "check", source], source)

    def outputs(self):
        published = self.split("set", self.main)
        for kind in ("csv", "jsonl", "parquet"):
            command = [*SITEMILL, "list", published, "--out", self.out / f"pages.{kind}"]
            yield self.case(f"`list --format {kind}`", command, published)
        script = "import sys, sitemill\nfor _ in sitemill.read(sys.argv[1]): pass"
        yield self.case("`read` as `Page`s, in Python", [sys.executable, "-c", script, published], published)
        children = main_csv(self.work, self.rows // 4)  # The most that an index takes.
        command = [*SITEMILL, "index", children, "--out", self.out / "sitemap.xml"]
        yield self.case(f"`index` of {self.rows // 4:,} files", command, 0.25)
        yield self.case("`check --format html`", [*SITEMILL, "check", published, "--format", "html"], published)
        yield self.case("`robots`", [*SITEMILL, "robots", published, "--out", self.out / "robots.txt"])
        changes = made(
            self.work / f"changes-{self.rows}.jsonl",
            lambda to: pl.read_csv(self.main).select(change=pl.lit("added"), loc="loc").write_ndjson(to),
        )
        flags = ["--changes", changes, "--key", "0" * 32, "--endpoint", "http://127.0.0.1:9/", "--dry-run"]
        yield self.case("`submit indexnow --dry-run`", [*SITEMILL, "submit", "indexnow", *flags], changes)
        with subprocess.Popen([*SITEMILL, "serve", published, "--port", "0"], stderr=subprocess.PIPE) as server:
            try:
                address = re.search(r"http://[\d.:]+", server.stderr.readline().decode())[0]
                files = [f"{address}/{path.name}" for path in published.glob("*-*")]
                yield self.case("`list` of every file from `serve`", [*SITEMILL, "list", *files], published)
            finally:
                server.terminate()


def cases(work, scale):
    corners = Corners(work, int(2_000_000 * scale))
    for kind in ("options", "tables", "objects", "sitemaps", "outputs"):
        yield from getattr(corners, kind)()


def compare(case, ours, main):
    per_byte = f"{ours.seconds / main.seconds / case.share:.1f}x"
    return {"Main build": f"{main.seconds:.2f}", "Time per byte": per_byte, "Target": f"{MOST_TIMES}x"}


def _workbook(path):
    import xlsxwriter

    return xlsxwriter.Workbook(path, {"strings_to_urls": False})


@contextlib.contextmanager
def _served(folder):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _with_element(published, element, to):
    entries = (line for path in published.glob("*-*") for line in path.open(encoding="utf-8") if "<url>" in line)
    with to.open("w", encoding="utf-8") as file:
        file.write('<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:m="urn:shop">\n')
        file.writelines(entry.replace("</url>", element + "</url>") for entry in entries)
        file.write("</urlset>\n")
