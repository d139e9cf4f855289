"""Whether a page is indexable, and what it says of itself. Static sites, crawls and live checks all ask here."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import ada_url
import orjson
import polars as pl
from selectolax.lexbor import LexborHTMLParser

from .._io.link_header import header_links
from .._io.robots import ENGINE
from .._rows.batch import Batch, places

_LONGEST_VALUE = 4096  # Far past any usable address or directive. It keeps inline images out of the caches.
_AGENTS = ("robots", ENGINE.lower())
_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_DATE_NAMES = ("article:modified_time", "og:updated_time", "dcterms.modified", "dc.date.modified", "last-modified")
_UNFOLLOWED = re.compile(r"(?i)\b(?:nofollow|ugc|sponsored)\b")
_REFRESH = re.compile(r"""(?is)\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""")
_TELLING_TAG = re.compile(rb"<(?i:meta|link|base|/head>)")
_MANY_TAGS = 10_000
_LAYOUT_TAG = re.compile(
    rb"(?i)<(?!(?:a|area|base|body|frame|frameset|head|html|iframe|img|link|meta|noscript|script|style|template"
    rb"|textarea|title)[\s/>])[a-z][\w-]*"
)
_RELATIVE_PATH = re.compile(r"[\w.%-]+(?:[/?#]|$)")
_ESCAPED_DELIMITER = re.compile(r"(?i)%(?:2[356BF]|3[BDF])")

Attributes = dict[str, Any]


@dataclass(slots=True)
class Inspected:
    url: str
    skip: str | None = None  # The rule that the page fails, if any.
    detail: str | None = None
    target: str | None = None  # Where its redirect or its canonical link leads.
    lastmod: str | None = None
    title: str | None = None
    alternates: list[tuple[str, str]] = field(default_factory=list)  # A code and an address.
    images: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # Those that may be followed.


@dataclass(slots=True)
class Headers:
    """The response headers that say what tags in a page's head can say."""

    robots_tags: Sequence[str] = ()
    link: str = ""
    refresh: str = ""


def inspect_page(
    url: str,
    html: bytes,
    headers: Headers | None = None,
    *,
    spellings: Sequence[str] = (),
    links: bool = False,
    images: bool = False,
) -> Inspected:
    """`spellings` are other addresses of the very same file. If one of them is canonical, it becomes the page's."""
    dated = b"dateModified" in html
    # With scripting, as engines render: a tracking pixel in <noscript> does not end the head.
    tree = LexborHTMLParser(
        _flattened(html if links or images or dated else _telling_part(html)), encoding=True, scripting=True
    )
    bases = [href for node in tree.tags("base") if (href := node.attrs.get("href"))]
    base = (bases and resolve(url, bases[0])) or url
    page = Inspected(url)
    head = tree.head
    assert head  # The parser supplies one.
    relations, title = [], None
    for node in head.iter():  # Engines ignore links in the body, but not meta tags.
        if (tag := node.tag) == "link":
            relations.append(node.attributes)
        elif tag == "title" and title is None:
            title = node.text()
    directives: list[str] = []
    refresh, dates = "", {}
    for node in tree.tags("meta"):
        meta = node.attributes
        name = (meta.get("name") or meta.get("property") or meta.get("http-equiv") or "").strip().lower()
        if name in _AGENTS:
            directives += _directives((meta.get("content") or "")[:_LONGEST_VALUE])
        elif name == "refresh":
            refresh = refresh or meta.get("content") or ""
        elif name in _DATE_NAMES:
            dates[name] = meta.get("content")
    noindex = "meta robots" if "noindex" in directives or "none" in directives else None
    if headers:
        sent = [directive for tag in headers.robots_tags for directive in _directives(tag[:_LONGEST_VALUE])]
        noindex = "X-Robots-Tag" if "noindex" in sent or "none" in sent else noindex
        directives += sent
        refresh = headers.refresh or refresh
        # The page's <base> does not apply to a header.
        relations += [{**link, "href": resolve(url, link["href"])} for link in header_links(headers.link)]

    canonicals, sequence = _read_relations(relations, base, page)
    own = [request_key(each) for each in (url, *spellings)]
    moved = _REFRESH.match(refresh[:_LONGEST_VALUE])
    target = resolve(base, moved[1] or moved[2] or moved[3]) if moved and any(moved.groups()) else None
    if target and request_key(target) not in own:
        page.skip, page.detail, page.target = "page-redirects", f"refresh to {target}", target
    elif noindex:
        page.skip, page.detail = "page-noindex", noindex
    elif len(canonicals) == 1:  # Engines ignore canonical links that contradict each other.
        key, canonical = canonicals.popitem()
        if key not in own:
            page.skip, page.detail, page.target = "page-canonical-elsewhere", canonical, canonical
        elif key != own[0]:
            page.url = canonical

    page.title = " ".join((title or "").split()) or None
    page.lastmod = next(filter(None, map(dates.get, _DATE_NAMES)), None)
    if dated and not page.lastmod:
        page.lastmod = _structured_date(tree, page.url)
    if images:
        page.images = _resolved(base, _image_sources(tree))
    if links and "nofollow" not in directives and "none" not in directives:
        page.links = _resolved(base, _followed_links(tree)) + sequence + [href for _, href in page.alternates]
    return page


def _telling_part(html: bytes) -> bytes:
    """The head alone if nothing after it could matter, which spares most of the parsing."""
    end = html.find(b"</head>")
    return html if end < 0 or _TELLING_TAG.search(html, end + 1) else html[:end]


def _flattened(html: bytes) -> bytes:
    """Parsing takes time by the square of the nesting, which on a long page with unclosed tags comes to minutes."""
    return _LAYOUT_TAG.sub(b"<br", html) if len(html) > _MANY_TAGS and html.count(b"<") > _MANY_TAGS else html


@lru_cache(maxsize=256)
def _directives(text: str) -> tuple[str, ...]:
    """Those meant for every engine or for ours: in "otherbot: noindex, nofollow" there are none."""
    found: list[str] = []
    applies = True
    for part in re.split("[,;]", text.lower()):
        name, colon, rest = (piece.strip() for piece in part.partition(":"))
        if colon and name not in _RULES_WITH_VALUES and re.fullmatch(r"[a-z][\w-]*", name):
            applies, part = name in _AGENTS, rest
        if applies:
            found += re.sub(r"(?<![\w-])[\w-]++\s*+:\s*\S*", "", part).split()
    return tuple(found)


def _read_relations(relations: list[Attributes], base: str, page: Inspected) -> tuple[dict[str, str], list[str]]:
    """Give the page its alternates. Return its canonical addresses by key, and its next and previous pages."""
    canonicals, sequence = {}, []
    for link in relations:
        kinds = (link.get("rel") or "").lower().split()
        language = "alternate" in kinds and not link.get("type") and (link.get("hreflang") or "").strip()
        wanted = language or "canonical" in kinds or "next" in kinds or "prev" in kinds
        if wanted and (href := link.get("href")) and (address := href if href == page.url else resolve(base, href)):
            if language:
                page.alternates.append((language, address))
            elif "canonical" in kinds:
                canonicals[request_key(address)] = address
            else:
                sequence.append(address)
    return canonicals, sequence


def _structured_date(tree: LexborHTMLParser, url: str) -> str | None:
    """schema.org's dateModified, unless it is about other pages, as on a list of articles."""
    dates = set()
    for node in tree.css('script[type="application/ld+json" i], [itemprop="dateModified"]'):
        if node.tag != "script":
            dates.add(node.attrs.get("content") or node.attrs.get("datetime"))
            continue
        with contextlib.suppress(orjson.JSONDecodeError):
            for thing in _things(orjson.loads(node.text())):
                date, about = thing.get("dateModified"), thing.get("url")
                address = resolve(url, about) if isinstance(about, str) else url
                if isinstance(date, str) and request_key(address or "").rstrip("/") == request_key(url).rstrip("/"):
                    return date
    return dates.pop() if len(dates) == 1 else None


def _things(data: Any) -> list[dict[str, Any]]:
    things = [each for each in (data if isinstance(data, list) else [data]) if isinstance(each, dict)]
    graphs = [thing["@graph"] for thing in things if isinstance(thing.get("@graph"), list)]
    return things + [each for graph in graphs for each in graph if isinstance(each, dict)]


def _image_sources(tree: LexborHTMLParser) -> Iterator[str | None]:
    for node in tree.tags("img"):
        image = node.attributes
        if not (image.get("width") in ("0", "1") and image.get("height") in ("0", "1")):  # A tracking pixel.
            candidates = (image.get("srcset") or "").split()
            yield image.get("data-src") or image.get("src") or (candidates[0].rstrip(",") if candidates else None)


def _followed_links(tree: LexborHTMLParser) -> Iterator[str | None]:
    for node in tree.css("a[href], area[href], frame[src]"):
        link = node.attributes
        if not ((rel := link.get("rel")) and _UNFOLLOWED.search(rel)):
            yield link.get("href") or link.get("src")


def _resolved(base: str, references: Iterator[str | None]) -> list[str]:
    """Most links recur on many pages. Resolving each against as little of the base as it needs lets a cache hit."""
    folder = base.partition("?")[0].rpartition("/")[0] + "/"
    root = folder[: folder.index("/", len("https://")) + 1]
    found = []
    for reference in dict.fromkeys(references):
        if reference and len(reference) <= _LONGEST_VALUE:
            if reference.startswith(("/", "https://", "http://")):
                found.append(resolve(root, reference))
            else:
                found.append(resolve(folder if _RELATIVE_PATH.match(reference) else base, reference))
    return [address for address in dict.fromkeys(found) if address]


@lru_cache(maxsize=16_384)
def resolve(base: str, reference: str) -> str | None:
    """The http or https address that a browser would ask for."""
    try:
        address = ada_url.join_url(base, reference)
    except ValueError:
        return None
    return address.partition("#")[0] if address.startswith(("https://", "http://")) else None


def request_key(url: str) -> str:
    """Text that is equal for two resolved addresses that differ only in their escapes."""
    if "%" not in url:
        return url
    return unquote(_ESCAPED_DELIMITER.sub(lambda escape: "%25" + escape[0][1:].upper(), url), "latin-1")


def batch_of(pages: Sequence[Inspected], source: int, titles: bool) -> Batch:
    """A page has no line, which is what line 0 means."""
    fields = {"loc": "url", "lastmod": "lastmod", "skip": "skip", "detail": "detail"} | (
        {"title": "title"} if titles else {}
    )
    rows = places(source, [0] * len(pages)).with_columns(
        pl.Series(column, [getattr(page, name) for page in pages], pl.String) for column, name in fields.items()
    )
    kept = [(at, page) for at, page in enumerate(pages) if not page.skip]
    alternates = [(at, "alternate", *link) for at, page in kept for link in page.alternates]
    images = [(at, image) for at, page in kept for image in page.images]
    items = {
        name: pl.DataFrame(found, {"at": pl.UInt32} | dict.fromkeys(columns, pl.String), orient="row")
        for name, found, columns in (
            ("alternates", alternates, ("rel", "hreflang", "href")),
            ("images", images, ("loc",)),
        )
        if found
    }
    return Batch(rows, items)
