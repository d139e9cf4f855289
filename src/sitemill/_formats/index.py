"""The sitemap index, whose comments are the whole state of a published set."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .._model import limits
from .._model.options import Options
from .markup import DECLARATION, comment, escape, marker, read_comment
from .urlset import root_tag

TAIL = "</sitemapindex>\n"
_RECORDED = ("name", "section", "number", "urls", "sha256", "rolling", "first")


@dataclass(slots=True)
class Child:
    """One entry. A child with no `name` is somebody else's file."""

    url: str
    lastmod: str | None = None
    name: str = ""
    section: str = ""
    number: int = 0
    urls: int = 0
    sha256: str = ""  # Of the unpacked bytes.
    rolling: bool = False  # News or a feed, whose URLs come and go.
    first: str = ""  # The first URL, where that can save a download.


def _entry(child: Child, pretty: bool) -> str:
    outer, inner, closing = ("  ", "\n    ", "\n  ") if pretty else ("", "", "")
    record = outer + comment(**{key: getattr(child, key) or None for key in _RECORDED}) if child.name else ""
    lastmod = f"{inner}<lastmod>{child.lastmod}</lastmod>" if child.lastmod else ""
    return f"{record}{outer}<sitemap>{inner}<loc>{escape(child.url)}</loc>{lastmod}{closing}</sitemap>\n"


def render_indexes(
    children: Iterable[Child], options: Options, set_name: str, retired: dict[str, str]
) -> list[tuple[bytes, int]]:
    """As many indexes as the limits demand, each with its number of entries."""
    notes = "".join(comment(retired=name, on=day) for name, day in sorted(retired.items()))
    root = root_tag("sitemapindex", "siteindex.xsd" if options.schema_location else None)
    capacity = limits.MAX_BYTES - len(notes) - len(set_name) * 12 - 1000
    groups: list[list[str]] = []
    room = 0
    for child in children:
        entry = _entry(child, options.pretty)
        if len(entry) > room or len(groups[-1]) == limits.MAX_URLS:
            groups.append([])
            room = capacity
        groups[-1].append(entry)
        room -= len(entry)
    head = DECLARATION + marker(set_name, indexes=len(groups) if len(groups) > 1 else None) + root
    return [
        ((head + "".join(group) + ("" if number else notes) + TAIL).encode(), len(group))
        for number, group in enumerate(groups)
    ]


def read_index(text: str) -> tuple[list[Child], dict[str, str]]:
    """The files that an index of ours records, and its retired names with their dates."""
    children, retired = [], {}
    for record, entry in re.findall(r"(<!-- sitemill [^<>]* -->)\s*(<sitemap>(?s:.*?)</sitemap>)?", text):
        facts = read_comment(record)
        if "on" in facts and "retired" in facts:
            retired[facts["retired"]] = facts["on"]
        elif entry and "name" in facts:
            lastmod = re.search("<lastmod>(.*?)</lastmod>", entry)
            child = Child("", lastmod[1] if lastmod else None, facts["name"], facts.get("section", ""))
            child.number, child.urls = int(facts.get("number", 0)), int(facts.get("urls", 0))
            child.sha256, child.first, child.rolling = (
                facts.get("sha256", ""),
                facts.get("first", ""),
                "rolling" in facts,
            )
            children.append(child)
    return children, retired
