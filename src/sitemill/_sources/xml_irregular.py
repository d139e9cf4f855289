"""Entries that the column-wise reader cannot vouch for, read one at a time through lxml."""

import copy
import re
from collections import defaultdict
from functools import lru_cache

import polars as pl
from lxml import etree

from .._formats.markup import escape
from .._model.extensions import CORE_FIELDS, EXTENSIONS, EXTRA, SITEMAP_NAMESPACE, Extension, Field
from .._rows.batch import LIST_SEPARATOR, Batch, joined
from .document import Listed, Reading
from .line_rows import line_rows
from .xml_context import EXACT, Context, meant_namespace
from .xml_repair import DAMAGE, UNDECLARED, Entry, Repairer, Stray

Element = etree._Element
Values = dict[str, str | int | None]

_BY_NAMESPACE = {extension.namespace: extension for extension in EXTENSIONS}
_FIELDS = {e.name: {f.xml_name: (rank, f) for rank, f in enumerate(e.fields) if f is not EXTRA} for e in EXTENSIONS}
_PLACES = ("order", "source", "line", "at")
_MARKUP = r"<(?!br\b)\w[^<>]*(?<!/)>[^<>]*|(?:\A|(?<=>))[^<>]*</[^<>]*>?|<[^<>]*>?|>"
_ADDRESS_LINE = re.compile(r"(?i)\s*(?:https?://[^\0]+|/\S*(?:\s*[|\t][^\0]*)?\s*)")


@lru_cache(maxsize=1024)
def split_tag(tag: str) -> tuple[str, str, str]:
    """The namespace that is meant, the local name, and the namespace as written."""
    written, _, name = tag.removeprefix("{").rpartition("}")
    return meant_namespace(written), name, written


def frame_of(records: list[Values]) -> pl.DataFrame:
    names = dict.fromkeys(name for record in records for name in record) or dict.fromkeys((*_PLACES[:3], "loc"))
    columns = {name: [record.get(name) for record in records] for name in names}
    return pl.DataFrame(columns, {name: pl.UInt32 if name in _PLACES else pl.String for name in names})


class Collector:
    """Gathers the rows of stretches of XML. Each row has the `order` of its stretch."""

    tags: tuple[str, ...] = ("url", "sitemap", "loc")
    telling_attributes: tuple[str, ...] = ()  # Those whose values decide how an element is read.

    def __init__(self, reading: Reading, tells: bool = True) -> None:
        """Unless it `tells` its findings, they are kept in `untold`."""
        self.untold: list[tuple[str, int, str]] = []
        self.children: list[Listed] = []
        self._reading, self._tells = reading, tells
        self.rows: list[Values] = []
        self.items: dict[str, list[Values]] = defaultdict(list)
        self._source = self._order = self._line = 0
        self._context = Context()

    def read(self, text: str, source: int, line: int, context: Context, order: int = 0) -> None:
        self._source, self._order, self._context = source, order, context
        if "\ufffd" in text:
            self._found(
                "xml-control-character", line + text.count("\n", 0, text.index("\ufffd")), "bytes that are not UTF-8"
            )
        for piece in Repairer(context, self.tags, self._found).pieces(text, line):
            self._line = piece.line - 1
            if isinstance(piece, Stray):
                self._stray(piece)
            elif piece.element is None:
                self._add(piece.line, {"loc": " ".join(piece.text[:500].split()), "skip": "row-malformed"})
            else:
                self._entry(piece, piece.element)

    def batch(self) -> Batch:
        rows = frame_of(self.rows)
        items = {name: frame_of(found) for name, found in self.items.items()}
        if "text" not in rows.columns:
            return Batch(rows, items)
        rows = rows.with_row_index("within")
        is_line = rows["text"].is_not_null()
        lines = line_rows(rows.filter(is_line).select("within", "order", "source", "line", "text"))
        whole = joined([Batch(rows.drop("text"), items).filter(~is_line), Batch(lines)], ("within",))
        return Batch(
            whole.rows.drop("within").with_columns(
                *([] if "loc" in whole.rows else [pl.lit(None, pl.String).alias("loc")])
            ),
            whole.items,
        )

    def _found(self, rule: str, line: int, value: str) -> None:
        if self._tells:
            self._reading.run.findings.add(rule, self._source, line, value)
        else:
            self.untold.append((rule, line, value))

    def _about(self, rule: str, element: Element, shown: str = "") -> None:
        name = split_tag(str(element.tag))[1]
        self._found(
            rule, self._line_of(element), shown or (f"<{element.prefix}:{name}>" if element.prefix else f"<{name}>")
        )

    def _line_of(self, element: Element) -> int:
        return self._line + (element.sourceline or 1)

    def _add(self, line: int, values: Values) -> None:
        self.rows.append({"order": self._order, "source": self._source, "line": line, **values})

    def _stray(self, stray: Stray) -> None:
        text = re.sub(r"<!--[^<]*?-->", lambda found: "\n" * found[0].count("\n"), stray.text)
        if not text.strip(" \t\n\ufeff"):
            return
        start = len(text) - len(text.lstrip())
        self._found(
            "xml-stray-content", stray.line + text.count("\n", 0, start), " ".join(text[start : start + 200].split())
        )
        if self._context.root == "sitemapindex":
            return
        # Text that touches a tag, or is an element's content, may be an image's address or the rest of something cut.
        text = re.sub(_MARKUP, lambda found: "\0" + "\n\0" * found[0].count("\n"), text)
        for number, line in enumerate(text.split("\n"), stray.line):
            if "\0" not in line and _ADDRESS_LINE.fullmatch(line):
                self._add(number, {"text": line})

    def _entry(self, entry: Entry, element: Element) -> None:
        namespace, kind, _ = split_tag(str(element.tag))
        if namespace != SITEMAP_NAMESPACE:
            self._about("namespace-wrong", element, namespace)
        if kind not in self.tags:
            self._about("xml-malformed", element)
        kind = kind.lower()
        if self._context.root and self._context.root != {"url": "urlset", "sitemap": "sitemapindex"}.get(kind):
            self._about("xml-root-missing", element)
        if kind == "loc":
            if self._context.root == "sitemapindex":
                self.children.append(Listed((element.text or "").strip(), None, self._line_of(element)))
            elif not len(element) and not entry.text:
                self._add(self._line_of(element), {"loc": (element.text or "").strip()})
            else:
                self._add(self._line_of(element), {"loc": " ".join(entry.text[:500].split()), "skip": "row-malformed"})
        elif kind == "sitemap":
            self._index_entry(element)
        else:
            self._page(entry, element)

    def _inspect(self, element: Element, allowed: tuple[Field, ...] = (), holds_elements: bool = False) -> Values:
        """The values of the allowed attributes. Anything else that has no place here is reported."""
        meant, _, written = split_tag(str(element.tag))
        if written and written != meant and (element.prefix, written) not in self._context.namespaces:
            self._about("namespace-wrong", element, written)
        if holds_elements and ((element.text or "").strip() or any((child.tail or "").strip() for child in element)):
            self._about("xml-stray-content", element)
        if not holds_elements and len(element):
            self._about("element-unknown", element[0])
        fields = {field.xml_name: field for field in allowed}
        for name, value in element.attrib.items():
            if name not in fields:
                self._about("element-unknown", element, f'attribute "{name}"')
            elif fields[name].kind in EXACT and value != value.strip():
                self._about("value-padded", element)
        return {fields[name].name: self._value(value) for name, value in element.attrib.items() if name in fields}

    def _value(self, text: str | None) -> str | None:
        return (text or "").strip() or ("" if self._reading.audit else None)

    def _text(self, element: Element, exact: bool = False) -> str | None:
        text = "".join(map(str, element.itertext())) if len(element) else element.text or ""
        if exact and text != text.strip():
            self._about("value-padded", element)
        return self._value(text)

    def _index_entry(self, element: Element) -> None:
        self._inspect(element, holds_elements=True)
        found: dict[str, list[Element]] = defaultdict(list)
        for child in element:
            namespace, name, _ = split_tag(str(child.tag))
            if namespace != SITEMAP_NAMESPACE or name not in CORE_FIELDS[:2]:
                self._about("element-unknown", child)
                continue
            self._inspect(child)
            found[name].append(child)
            if found[name][1:]:
                self._about("element-repeated", child)
        lastmod = self._text(found["lastmod"][0]) if found["lastmod"] else None
        for loc in found["loc"] or [element]:
            self.children.append(Listed((loc.text or "").strip(), lastmod, self._line_of(loc)))

    def _page(self, entry: Entry, element: Element) -> None:
        self._inspect(element, holds_elements=True)
        values: Values = {}
        extra, ranks, line = [], [], self._line_of(element)
        for child in element:
            namespace, name, _ = split_tag(str(child.tag))
            extension = _BY_NAMESPACE.get(namespace)
            if namespace == SITEMAP_NAMESPACE and name in CORE_FIELDS:
                if name in values:
                    self._about("element-repeated", child)
                    continue
                self._inspect(child)
                values[name] = self._text(child, exact=name == "changefreq")
                ranks.append(CORE_FIELDS.index(name))
                if name == "loc":
                    line = self._line_of(child)
                    if len(child):
                        values["skip"] = "row-malformed"
            elif extension and name == extension.tag:
                self.items[extension.name].append({"at": len(self.rows), **self._item(extension, child)})
                ranks.append(len(CORE_FIELDS))
            elif markup := self._foreign(child, namespace):
                extra.append(markup)
                ranks.append(len(CORE_FIELDS))
        if ranks != sorted(ranks):
            self._about("element-order", element, str(values.get("loc") or "<url>"))
        if "loc" not in values and entry.text:
            values |= {"loc": " ".join(entry.text[:500].split()), "skip": "row-malformed"}
        self._add(line, {"loc": None, **values, **({"extra": "".join(extra)} if extra else {})})

    def _foreign(self, element: Element, namespace: str) -> str:
        """An element of an unknown extension, as XML that stands alone."""
        if namespace in (SITEMAP_NAMESPACE, UNDECLARED, *_BY_NAMESPACE):
            self._about("element-unknown", element)
            return ""
        if self._reading.audit:
            self._about("extension-unknown", element)
        alone = copy.deepcopy(element)
        etree.cleanup_namespaces(alone)
        for inner in alone.iter():  # An empty CDATA section is no content.
            inner.text = inner.text or None
        return etree.tostring(alone, encoding="unicode", with_tail=False).replace(DAMAGE, " ")

    def _item(self, extension: Extension, element: Element) -> Values:
        values = self._inspect(element, extension.attributes, holds_elements=True)
        if element.text and not extension.fields:
            self._about("value-padded", element)
        fields, ranks = _FIELDS[extension.name], []
        for child, wrapper in self._unwrapped(extension, element):
            namespace, name, _ = split_tag(str(child.tag))
            if namespace != extension.namespace or name not in fields:
                if markup := self._foreign(child, namespace if extension.fields else UNDECLARED):
                    values["extra"] = f"{values.get('extra', '')}{markup}"
                ranks.append(len(fields))
                continue
            rank, field = fields[name]
            ranks.append(rank if wrapper == field.wrapper else -1)
            if field.kind == "markup":
                self._inspect_markup(extension, child)
                values[field.name] = f"{values.get(field.name, '')}{_plain_markup(extension.prefix, child)}"
            elif field.kind == "list":
                self._inspect(child)
                parts = (values.get(field.name), " ".join((self._text(child) or "").split()))
                values[field.name] = LIST_SEPARATOR.join(str(part) for part in parts if part) or None
            elif field.name in values:
                self._about("element-repeated", child)
            else:
                values |= self._inspect(child, field.attributes)
                values[field.name] = self._text(child, exact=field.kind in EXACT)
        if ranks != sorted(ranks) or -1 in ranks:
            self._about("element-order", element)
        return values

    def _inspect_markup(self, extension: Extension, element: Element) -> None:
        """What `_plain_markup` would hide."""
        if len(element):
            self._inspect(element, holds_elements=True)
        for inner in element:
            namespace, name, _ = split_tag(str(inner.tag))
            if namespace != extension.namespace:
                self._about("element-unknown", inner)
            self._text(inner, exact=name == "video_type")

    def _unwrapped(self, extension: Extension, element: Element) -> list[tuple[Element, str]]:
        children, wrapped = [], False
        for child in element:
            namespace, name, _ = split_tag(str(child.tag))
            if namespace == extension.namespace and any(name == field.wrapper for field in extension.fields):
                if wrapped:
                    self._about("element-repeated", child)
                self._inspect(child, holds_elements=True)
                children += [(inner, name) for inner in child]
                wrapped = True
            else:
                children.append((child, ""))
        return children


def _plain_markup(prefix: str, element: Element) -> str:
    tag = f"{prefix}:{split_tag(str(element.tag))[1]}"
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in sorted(element.attrib.items()))
    inner = escape(" ".join((element.text or "").split())) + "".join(_plain_markup(prefix, child) for child in element)
    return f"<{tag}{attributes}>{inner}</{tag}>"
