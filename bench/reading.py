"""Reading sitemaps: list, read, split and merge."""

import csv
import itertools
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from harness import BASE, SITEMILL, Case, emptied, go_baseline, main_csv, node_modules, peer_python

NAMESPACES = (
    'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:xhtml="http://www.w3.org/1999/xhtml" '
    'xmlns:image="http://www.google.com/schemas/sitemap-image/1.1"'
)
LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pl", "pt")

ULTIMATE = """
import pathlib, sys
from usp.tree import sitemap_from_str
print(sum(1 for name in sys.argv[1:] for _ in sitemap_from_str(pathlib.Path(name).read_text("utf-8")).all_pages()))
"""
SITEMAP_JS = """
const [modules, ...names] = process.argv.slice(1);
const { XMLToSitemapItemStream } = require(require.resolve("sitemap", { paths: [modules] }));
(async () => {
  let count = 0;
  for (const name of names) {
    const items = require("fs").createReadStream(name).pipe(new XMLToSitemapItemStream());
    await new Promise((done, fail) => items.on("data", () => count++).on("end", done).on("error", fail));
  }
  console.log(count);
})();
"""
IN_TURN = "import json, subprocess, sys; [subprocess.run(argv, check=True) for argv in json.loads(sys.argv[1])]"
READ_FRAMES = "import sitemill, sys; print(sum(frame.height for frame in sitemill.read(sys.argv[1]).frames()))"


def compact(loc: str, lastmod: str) -> str:
    return f"<url><loc>{loc}</loc>{f'<lastmod>{lastmod}</lastmod>' if lastmod else ''}</url>"


def pretty(loc: str, lastmod: str) -> str:
    return (
        f"\n  <url>\n    <loc>{loc}</loc>\n" + (f"    <lastmod>{lastmod}</lastmod>\n" if lastmod else "") + "  </url>"
    )


def rich(loc: str, lastmod: str) -> str:
    links = "".join(f'<xhtml:link rel="alternate" hreflang="{code}" href="{loc}/{code}"/>' for code in LANGUAGES)
    images = "".join(f"<image:image><image:loc>{loc}/{number}.jpg</image:loc></image:image>" for number in range(3))
    return compact(loc, lastmod).removesuffix("</url>") + f"{links}{images}</url>"


def entries(table: Path, spell: Callable[[str, str], str]) -> Iterator[str]:
    with table.open(encoding="utf-8", newline="") as file:
        for loc, lastmod in itertools.islice(csv.reader(file), 1, None):
            yield spell(escape(loc), lastmod)


def write(path: Path, texts: Iterable[str]) -> str:
    with path.open("w", encoding="utf-8") as file:
        file.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<urlset {NAMESPACES}>')
        file.writelines(texts)
        file.write("</urlset>\n")
    return str(path)


def write_files(folder: Path, texts: Iterator[str], each: int) -> list[str]:
    """Files within the protocol's limits, which the peers insist on."""
    emptied(folder)()
    chunks = iter(lambda: list(itertools.islice(texts, each)), [])
    return [write(folder / f"sitemap-{number}.xml", chunk) for number, chunk in enumerate(chunks, 1)]


def cases(work: Path, scale: float) -> Iterator[Case]:
    rows = int(2_000_000 * scale)
    table, folder = main_csv(work, rows), work / "reading"
    go = [str(go_baseline(work)), "read"]
    node = ["node", "-e", SITEMAP_JS, str(node_modules(work))]
    ultimate = [str(peer_python(work, "ultimate-sitemap-parser")), "-c", ULTIMATE]

    for spell in (compact, pretty):
        files = write_files(folder / "set", entries(table, spell), 50_000)
        name, ours = f"List, {spell.__name__}", [*SITEMILL, "list", *files]
        yield Case(name, ours, "Go", [*go, *files], 3, 500)
        yield Case(name, ours, "ultimate-sitemap-parser", [*ultimate, *files], 10, 500, rounds=1)
        yield Case(name, ours, "sitemap.js", [*node, *files], 10, 500, rounds=1)

    clean = write(folder / "clean.xml", entries(table, compact))
    listing = [*SITEMILL, "list", clean]
    yield Case("List, one file", listing, "Go", [*go, clean], 3, 500)

    texts = entries(table, compact)
    first_half = itertools.islice(texts, rows // 2)
    stray = write(folder / "stray.xml", itertools.chain(first_half, [compact(f"{BASE}/?a=1&b=2", "")], texts))
    yield Case("List, one stray &", [*SITEMILL, "list", stray], "a clean file", listing, 1 / 3, 500)

    out = folder / "out"
    building = [*SITEMILL, "build", str(table), "--base-url", BASE, "--out", str(out)]
    both = [sys.executable, "-c", IN_TURN, json.dumps([listing, building], default=str)]
    for job, target in (("split", out), ("merge", out / "sitemap.xml")):
        ours = [*SITEMILL, job, clean, "--out", str(target)]
        yield Case(job.title(), ours, "list plus build", both, 1, 500, emptied(out))

    files = write_files(folder / "set", itertools.islice(entries(table, rich), rows // 10), 25_000)
    ours = [sys.executable, "-c", READ_FRAMES, str(folder / "set")]
    yield Case("Read 200,000 pages with 8 alternates and 3 images", ours, "sitemap.js", [*node, *files], 4, 500)
    shutil.rmtree(folder)
