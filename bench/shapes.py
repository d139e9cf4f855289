"""Seeded inputs of other shapes than the main case. Each is a function from words and a row count to rows of CSV."""

import csv
import itertools
import json
import random
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import escape

from harness import BASE, made

NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
LATIN = "abcdefghijklmnopqrstuvwxyz"
CYRILLIC = "".join(map(chr, range(0x430, 0x450)))
ARABIC = "".join(map(chr, range(0x628, 0x63B)))
CJK = "".join(map(chr, range(0x4E00, 0x4E00 + 3000)))
ALPHABETS = {"cyrillic": (CYRILLIC,), "arabic": (ARABIC,), "cjk": (CJK, 2, 4)}
LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "pl", "ja"]
SPELLINGS = [
    "%Y-%m-%d",
    "%d.%m.%Y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%B %d, %Y",
    "%Y-%m-%d %H:%M:%S+02:00",
    "%s",
    "%Y/%m/%d",
]


class Words:
    def __init__(self, letters: str = LATIN, least: int = 4, most: int = 11) -> None:
        self.random = random.Random(2)
        self._words = ["".join(self.random.choices(letters, k=self.random.randint(least, most))) for _ in range(20_000)]

    def slug(self, count: int = 3) -> str:
        return "-".join(self.random.choices(self._words, k=count))

    def moment(self) -> datetime:
        return datetime(2024, 1, 1) + timedelta(seconds=self.random.randrange(700 * 86_400))

    def row(self, url: str) -> str:
        return f"{url},{self.moment().date()}"


def _script(words: Words, rows: int) -> Iterator[str]:
    return (f"{BASE}/{words.slug(1)}/{words.slug(2)}-{n},{words.moment().isoformat()}+03:00" for n in range(rows))


def _faceted(words: Words, rows: int) -> Iterator[str]:
    for n in range(rows):
        facets = "&".join(f"{name}={words.slug(1)}" for name in ("brand", "color", "size", "fit", "sort", "material"))
        yield words.row(f"{BASE}/c/{words.slug(2)}?{facets}&price=10-{n % 900}&tag[]={words.slug(1)}&page={n}")


def _bad_rows(words: Words, rows: int) -> Iterator[str]:
    bad = [
        "relative/{}",
        "mailto:{}@shop.example",
        "https://other.example/{}",
        BASE + "/#/{}",
        "https://u:p@shop.example/{}",
    ]
    return (
        words.row((BASE + "/p/{}" if n % 10 else bad[n // 10 % 5]).format(f"{words.slug(4)}-{n}")) for n in range(rows)
    )


def _duplicates(words: Words, rows: int) -> Iterator[str]:
    urls = [f"{BASE}/p/{words.slug(4)}-{n}" for n in range(rows * 2 // 3)]
    urls += words.random.choices(urls, k=rows - len(urls))
    words.random.shuffle(urls)
    return map(words.row, urls)


SHAPES: dict[str, Callable[[Words, int], Iterator[str]]] = {
    "cyrillic": _script,
    "arabic": _script,
    "cjk": _script,
    "faceted": _faceted,
    "paths": lambda w, rows: (w.row(f"/{w.slug(1)}/{w.slug(3)}-{n}") for n in range(rows)),
    "long": lambda w, rows: (w.row(f"{BASE}/{n}/{w.slug(200)}"[:1500]) for n in range(rows // 10)),
    "duplicates": _duplicates,
    "bad-rows": _bad_rows,
    "dates": lambda w, rows: (
        f'{BASE}/p/{w.slug(4)}-{n},"{w.moment().strftime(SPELLINGS[n % len(SPELLINGS)])}"' for n in range(rows)
    ),
    "hosts": lambda w, rows: (w.row(f"https://shop{n % 5000}.example/p/{w.slug(4)}-{n}") for n in range(rows)),
}


TITLES = {
    "cjk": "CJK paths",
    "arabic": "Arabic paths",
    "long": "A tenth as many URLs, of 1,500 characters",
    "duplicates": "A third duplicates",
    "bad-rows": "A tenth bad rows",
    "dates": "Seven spellings of dates",
    "hosts": "5,000 hosts",
}


def sitemaps_of(table: Path, per_file: int) -> Callable[[Path], None]:
    """Writes a table's rows as sitemaps with an index, as a generator that checks nothing would."""

    def document(root: str, entries: Iterable[str]) -> str:
        return f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} xmlns="{NAMESPACE}">\n{"".join(entries)}</{root}>\n'

    def entry(loc: str, lastmod: str) -> str:
        return f"<url><loc>{escape(loc)}</loc>{lastmod and f'<lastmod>{lastmod}</lastmod>'}</url>\n"

    def write(folder: Path) -> None:
        folder.mkdir()
        children = []
        with table.open(encoding="utf-8") as file:
            entries = itertools.starmap(entry, itertools.islice(csv.reader(file), 1, None))
            while some := list(itertools.islice(entries, per_file)):
                name = f"sitemap-{len(children) + 1}.xml"
                (folder / name).write_text(document("urlset", some), encoding="utf-8")
                children.append(f"<sitemap><loc>{BASE}/{name}</loc></sitemap>\n")
        (folder / "sitemap.xml").write_text(document("sitemapindex", children), encoding="utf-8")

    return write


def shape_csv(work: Path, shape: str, rows: int) -> Path:
    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            file.write("loc,lastmod\n")
            file.writelines(row + "\n" for row in SHAPES[shape](Words(*ALPHABETS.get(shape, ())), rows))

    return made(work / f"{shape}-{rows}.csv", write)


def rich_jsonl(work: Path, rows: int) -> Path:
    """Pages with 8 alternates and 3 images, in the form that sitemap.js reads."""

    def pages(words: Words) -> Iterator[str]:
        slug = ""
        for n in range(rows):
            slug = slug if n % 8 else f"{words.slug()}-{n}"
            links = [{"lang": code, "url": f"{BASE}/{code}/{slug}"} for code in LANGUAGES]
            images = [{"url": f"https://cdn.shop.example/{words.slug(2)}-{n}.jpg"} for _ in range(3)]
            page = {"url": links[n % 8]["url"], "lastmod": str(words.moment().date()), "links": links, "img": images}
            yield json.dumps(page) + "\n"

    return made(work / f"translated-{rows}.jsonl", lambda path: path.write_text("".join(pages(Words()))))


def videos_jsonl(work: Path, rows: int) -> Path:
    def pages(words: Words) -> Iterator[str]:
        for n in range(rows):
            slug, day = f"{words.slug()}-{n}", str(words.moment().date())
            video = {
                "title": words.slug(5).replace("-", " "),
                "description": words.slug(30).replace("-", " "),
                "thumbnail_loc": f"https://cdn.shop.example/{slug}.jpg",
                "content_loc": f"https://cdn.shop.example/{slug}.mp4",
                "duration": 1 + n % 900,
                "tags": words.slug().split("-"),
            }
            yield json.dumps({"loc": f"{BASE}/watch/{slug}", "lastmod": day, "videos": [video]}) + "\n"

    return made(work / f"videos-{rows}.jsonl", lambda path: path.write_text("".join(pages(Words()))))
