"""Building, beside Go, sitemap.js and xml-sitemap-writer; and rebuilding, beside a fresh build."""

import random
import shutil
import subprocess
import sys

from harness import BASE, SITEMILL, Case, emptied, go_baseline, made, main_csv, node_modules, peer_python
from shapes import rich_jsonl, shape_csv

SITEMAP_JS = """
const {createReadStream, createWriteStream} = require("fs"), {createInterface} = require("readline");
const {once} = require("events");
const [modules, input, base, out] = process.argv.slice(1);
const {SitemapAndIndexStream, SitemapStream} = require(modules + "/sitemap");
const set = new SitemapAndIndexStream({limit: 50000, getSitemapStream(number) {
  const stream = new SitemapStream({hostname: base}), name = `sitemap-${number}.xml`;
  return [`${base}/${name}`, stream, stream.pipe(createWriteStream(`${out}/${name}`))];
}});
set.pipe(createWriteStream(out + "/sitemap.xml"));
(async () => {
  for await (const line of createInterface({input: createReadStream(input)})) {
    if (line === "loc,lastmod") continue;
    const [url, lastmod] = line[0] === "{" ? [] : line.split(",");
    if (!set.write(url ? {url, lastmod: lastmod || undefined} : JSON.parse(line))) await once(set, "drain");
  }
  set.end();
})();
"""
PAGES = """
import sys
rows, base, out = int(sys.argv[1]), sys.argv[2], sys.argv[3]
paths = (f"/products/item-{number * 7919 % 1000003}-{number}" for number in range(rows))
"""
OUR_GENERATOR = PAGES + "import sitemill\nsitemill.build(paths, out, base_url=base, gzip=True)"
THEIR_GENERATOR = PAGES + (
    "from xml_sitemap_writer import XMLSitemap\nwith XMLSitemap(out, base) as sitemap:\n    sitemap.add_urls(paths)"
)


def edited(source, path, shuffle):
    """One row in a thousand is dropped, redated or preceded by a new one."""
    header, *rows = source.read_text(encoding="utf-8").splitlines()
    chance = random.Random(3)
    for number, at in enumerate(chance.sample(range(len(rows)), len(rows) // 1000)):
        edits = ["", rows[at].rpartition(",")[0] + ",2026-10-01", f"{BASE}/new/{at},2026-10-01\n{rows[at]}"]
        rows[at] = edits[number % 3]
    if shuffle:
        chance.shuffle(rows)
    path.write_text("\n".join([header, *filter(None, rows), ""]), encoding="utf-8")


def cases(work, scale):
    rows, out = int(2_000_000 * scale), work / "out"
    main, go, fresh = main_csv(work, rows), go_baseline(work), emptied(out)

    def build(source, *flags, to=out):
        return [*SITEMILL, "build", source, "--base-url", BASE, "--out", to, *flags]

    def node(source):
        return ["node", "-e", SITEMAP_JS, node_modules(work), source, BASE, out]

    yield Case("Build", build(main), "Go", [go, "build", main, BASE, out], 2.5, 400, fresh)
    yield Case("Build, gzip", build(main, "--gzip"), "Go", [go, "build", main, BASE, out, "gzip"], 4.5, None, fresh)
    shapes = {"cyrillic": "Cyrillic paths and timestamps", "faceted": "faceted queries", "paths": "bare paths"}
    for shape, name in shapes.items():
        source = shape_csv(work, shape, rows)
        yield Case(f"Build, {name}", build(source), "Go", [go, "build", source, BASE, out], 2, None, fresh)
    yield Case("Build", build(main), "sitemap.js", node(main), 2, None, fresh)
    ours = [sys.executable, "-c", OUR_GENERATOR, rows, BASE, out]
    theirs = [peer_python(work, "xml-sitemap-writer"), "-c", THEIR_GENERATOR, rows, BASE, out]
    yield Case("Build from a generator, gzip", ours, "xml-sitemap-writer", theirs, 3.5, None, fresh)
    rich = rich_jsonl(work, rows // 10)
    yield Case(
        "Build 200,000 pages with 8 alternates and 3 images", build(rich), "sitemap.js", node(rich), 4, None, fresh
    )
    small = main_csv(work, 1000)
    yield Case("Build 1,000 rows", build(small), "sitemap.js", node(small), 0.8, None, fresh, rounds=15)
    yield Case("`--help`", [*SITEMILL, "--help"], "bare Python", [sys.executable, "-c", ""], 0, rounds=15)

    old, other = work / "old", work / "other"

    def restore():
        emptied(other)()
        if not (old / "sitemap.xml").exists():
            subprocess.run(build(main, to=old), check=True, capture_output=True)
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(old, out)

    emptied(old)()
    for shuffle, name, most in (False, "", 2.5), (True, " and shuffled", 3.5):
        source = made(work / f"edited-{shuffle}-{rows}.csv", lambda path, shuffle=shuffle: edited(main, path, shuffle))
        yield Case(
            f"Rebuild, 0.1% changed{name}",
            build(source),
            "fresh build",
            build(source, to=other),
            1 / most,
            600,
            restore,
        )
