"""From stretches of XML, however broken, to elements. lxml's own recovery is never used: it mangles addresses."""

import html.entities
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lxml import etree

from .._formats.markup import escape
from .._model import limits
from .._model.errors import SourceError
from .._model.extensions import CORE_FIELDS, EXTENSIONS
from .xml_context import USUAL_PREFIXES, Context

Found = Callable[[str, int, str], None]  # A rule, a line, and what to show.
UNDECLARED = "urn:undeclared"
DAMAGE = "\x7f"  # Stands in for a character that XML forbids, so that an address with one is not taken for whole.

_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_AMPERSAND = re.compile(
    r"<!\[CDATA\[[^<]*?\]\]>|<!--[^<]*?-->|&(?!(?:amp|lt|gt|quot|apos);)(?:#([0-9]{1,8});|#x([0-9a-fA-F]{1,6});|(\w{2,32};))?"
)
_NAME = r"[A-Za-z_][\w.:-]*"
_STRAY_BRACKET = re.compile(
    rf"""<(?!/{_NAME}\s*>|{_NAME}(?:\s+{_NAME}\s*=\s*(?:"[^"<]*"|'[^'<]*'))*\s*/?>|!\[CDATA\[|!--)"""
)
_CHILDREN = re.compile(
    "|".join(
        [
            rf"<{tag}>(?:[^<]|<!\[CDATA\[)*+</{tag}>"
            for tag in (*CORE_FIELDS, "link", "guid", "pubDate", "updated", "title")
        ]
        + [r"<(?:xhtml:)?link\s[^<>]*/>"]
        + [rf"<{e.element}>(?:(?!</?{e.element}>).)*+</{e.element}>" for e in EXTENSIONS if e.fields]
    ),
    re.S,
)


class Entry(NamedTuple):
    line: int  # To add to an element's `sourceline`, less one.
    element: etree._Element | None  # None if nothing could be saved.
    text: str


class Stray(NamedTuple):
    line: int
    text: str


class Repairer:
    def __init__(self, context: Context, tags: tuple[str, ...], found: Found) -> None:
        self._namespaces = dict(context.namespaces)
        self._tags = tags
        self._found = found
        self._edge = re.compile(rf"<!--[^<]*?-->|<(/?)({'|'.join(tags)})(?:\s[^<>]*|/)?>", re.I)
        self._parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, no_network=True)

    def pieces(self, text: str, line: int) -> Iterator[Entry | Stray]:
        whole = self._parse(text, self._namespaces)
        if whole is not None and not (whole.text or "").strip() and all(self._is_entry(child) for child in whole):
            yield from (Entry(line, child, "") for child in whole)
            return
        at, opened = 0, ""
        for edge in self._edge.finditer(text):
            closes = bool(edge[1]) and edge[2] == opened
            if edge[2] and not edge[1] and (not opened or edge[2].lower() in (opened.lower(), *self._tags[:2])):
                before = text[at : edge.start()]
                yield self._entry(before, opened, line, closed=False) if opened else Stray(line, before)
                line, at, opened = line + before.count("\n"), edge.start(), edge[2]
                closes = edge[0].endswith("/>")
            if closes:
                yield self._entry(text[at : edge.end()], opened, line)
                line, at, opened = line + text.count("\n", at, edge.end()), edge.end(), ""
        yield self._entry(text[at:], opened, line, closed=False) if opened else Stray(line, text[at:])

    def _is_entry(self, element: etree._Element) -> bool:
        return str(element.tag).rpartition("}")[2] in self._tags and not (element.tail or "").strip()

    def _parse(self, text: str, namespaces: dict[str, str]) -> etree._Element | None:
        declared = "".join(f' xmlns:{prefix}="{escape(name)}"' for prefix, name in namespaces.items())
        try:
            return etree.fromstring(f"<all{declared}>{text}</all>".encode(), self._parser)
        except etree.XMLSyntaxError as error:
            if "depth" in str(error):
                raise SourceError(f"its elements are nested over {limits.MAX_XML_DEPTH} deep") from None
            return None

    def _entry(self, written: str, tag: str, line: int, closed: bool = True) -> Entry:
        def report(rule: str, at: int = 0) -> None:
            start = written.rfind("\n", max(0, at - 150), at) + 1 or max(0, at - 150)
            self._found(rule, line + written.count("\n", 0, at), " ".join(written[start : at + 150].split()))

        namespaces = dict(self._namespaces)
        for prefix in sorted(set(re.findall(r"<([A-Za-z_][\w.-]*):|\s([A-Za-z_][\w.-]*):[\w.-]+=", written))):
            name = "".join(prefix)
            if name not in (*namespaces, "xml", "xmlns") and f"xmlns:{name}=" not in written:
                namespaces[name] = USUAL_PREFIXES.get(name, UNDECLARED)
                self._found("namespace-undeclared", line, name)
        repairs: dict[str, int] = {}
        text = _AMPERSAND.sub(lambda found: _reference(found, repairs), written)
        if forbidden := _FORBIDDEN.search(written):
            text, repairs["xml-control-character"] = _FORBIDDEN.sub(DAMAGE, text), forbidden.start()
        parsed = self._parse(text, namespaces) if closed else None
        if parsed is None:
            repairs.setdefault("xml-malformed", 0)
            text = _STRAY_BRACKET.sub("&lt;", text if closed else f"{text}</{tag}>")
            parsed = self._parse(text, namespaces)
        if parsed is None:
            sound = [child for child in _CHILDREN.findall(text) if self._parse(child, namespaces) is not None]
            parsed = self._parse(f"<{tag}>{''.join(sound)}</{tag}>", namespaces) if sound else None
        for rule, at in repairs.items():
            report(rule, at)
        whole = "xml-malformed" not in repairs
        return Entry(line, None if parsed is None or not len(parsed) else parsed[0], "" if whole else written)


def _reference(found: re.Match[str], repairs: dict[str, int]) -> str:
    decimal, hexadecimal, name = found.groups()
    if found[0].startswith("<"):
        return found[0]
    if decimal or hexadecimal:
        code = int(decimal) if decimal else int(hexadecimal, 16)
        if code < 0x110000 and not 0xD800 <= code < 0xE000 and not _FORBIDDEN.match(chr(code)):
            return found[0]
        repairs.setdefault("xml-control-character", found.start())
        return DAMAGE
    repairs.setdefault("xml-bare-ampersand", found.start())
    return escape(html.entities.html5[name]) if name in html.entities.html5 else "&amp;" + found[0][1:]
