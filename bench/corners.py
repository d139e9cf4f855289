"""Other shapes, sources and formats, each beside the main build. None may take over 3 times as long per byte."""

import subprocess
import sys
from functools import partial

import polars as pl
from harness import BASE, SITEMILL, Case, emptied, made, main_csv
from shapes import shape_csv

SHAPES = {
    "cjk": "CJK paths",
    "arabic": "Arabic paths",
    "long": "200,000 URLs of 1,500 characters",
    "duplicates": "A third duplicates",
    "bad-rows": "A tenth bad rows",
    "dates": "Seven spellings of dates",
    "hosts": "5,000 hosts",
}
FLAGS = [
    "--max-urls 100",
    "--pretty",
    "--section-by segment",
    "--sort-query --drop-params utm_*",
    "--format txt",
    "--format rss",
    "--format atom",
]
OBJECTS = {
    "a data frame": "frame",
    "dicts": "frame.iter_rows(named=True)",
    "`Page`s": "(sitemill.Page(*row) for row in frame.iter_rows())",
}


def cases(work, scale):
    rows, out = int(2_000_000 * scale), work / "out"
    main = main_csv(work, rows)

    def build(source, *flags, base=("--base-url", BASE)):
        return [*SITEMILL, "build", source, *base, "--out", out, *flags]

    def case(name, command, size=1):
        return Case(name, command, "main build", build(main), 1 / (3 * size), None, emptied(out))

    for shape, name in SHAPES.items():
        source = shape_csv(work, shape, rows)
        command = build(source, base=()) if shape == "hosts" else build(source)
        yield case(name, command, source.stat().st_size / main.stat().st_size)
    for flags in FLAGS:
        yield case(f"`{flags}`", build(main, *flags.split()))
    writers = {
        "jsonl": lambda path: pl.read_csv(main).write_ndjson(path),
        "json": lambda path: pl.read_csv(main).write_json(path),
        "parquet": lambda path: pl.read_csv(main, try_parse_dates=True).write_parquet(path),
        "txt": lambda path: pl.read_csv(main).write_csv(path, separator="|", include_header=False),
        "csv.gz": lambda path: path.write_bytes(subprocess.check_output(["gzip", "-c", main])),
    }
    for suffix, write in writers.items():
        source = made(work / f"main-{rows}.{suffix}", write)
        yield case(f"From {suffix}", build(source), max(1, source.stat().st_size / main.stat().st_size))
    for name, pages in OBJECTS.items():
        script = "import sys, polars, sitemill\nframe = polars.read_csv(sys.argv[1])\n"
        script += f"sitemill.build({pages}, sys.argv[2], base_url={BASE!r})"
        yield case(f"From {name}, in Python", [sys.executable, "-c", script, main, out])
    tiny = made(
        work / f"tiny-{rows}",
        lambda to: subprocess.run(
            [*build(main, "--max-urls", str(rows // 5000)), "--out", to], check=True, capture_output=True
        ),
    )
    size = sum(path.stat().st_size for path in tiny.iterdir()) / main.stat().st_size
    yield case("From 5,000 small sitemaps", build(tiny / "sitemap.xml"), size)

    published = made(
        work / f"set-{rows}", lambda to: subprocess.run([*build(main), "--out", to], check=True, capture_output=True)
    )
    for kind in ("csv", "jsonl", "parquet"):
        yield case(f"`list --format {kind}`", [*SITEMILL, "list", published, "--out", out / f"pages.{kind}"], size)
    yield case("`diff` of two sets", [*SITEMILL, "diff", published, tiny], 2 * size)
    for number, element in enumerate(["<m:mobile/>", "<m:stock>4</m:stock>"]):
        source = made(work / f"unknown-{number}-{rows}.xml", partial(with_element, published, element))
        yield case(f"`{element}` in every entry", build(source), source.stat().st_size / main.stat().st_size)


def with_element(published, element, to):
    entries = (line for path in published.glob("*-*") for line in path.open(encoding="utf-8") if "<url>" in line)
    with to.open("w", encoding="utf-8") as file:
        file.write('<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:m="urn:shop">\n')
        file.writelines(entry.replace("</url>", element + "</url>") for entry in entries)
        file.write("</urlset>\n")
