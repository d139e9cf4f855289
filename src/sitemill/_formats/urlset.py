"""The XML sitemap."""

import polars as pl

from .._model.extensions import CORE_FIELDS, EXTENSIONS, SITEMAP_NAMESPACE
from .format import FileFacts, Format
from .markup import DECLARATION, concatenated, element, escaped_urls, marker

_END = "</url>"
_MARKUP_COLUMNS = (*(extension.name for extension in EXTENSIONS), "extra")
_DEPTHS = {
    tag: depth
    for extension in EXTENSIONS
    for tag, depth in (
        ("<news:name>", 4),  # Of two tags that match at one place, the earlier one here counts.
        ("<news:language>", 4),
        ("</news:publication>", 3),
        (f"<{extension.element}", 2),
        (f"</{extension.element}>", 2),
        (f"<{extension.prefix}:", 3),
    )
}
_INDENTED = {tag: "\n" + "  " * depth + tag for tag, depth in _DEPTHS.items()}


def root_tag(name: str, schema: str | None, more: str = "") -> str:
    if schema:
        more += (
            ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
            f' xsi:schemaLocation="{SITEMAP_NAMESPACE} {SITEMAP_NAMESPACE}/{schema}"'
        )
    return f'<{name} xmlns="{SITEMAP_NAMESPACE}"{more}>\n'


class Urlset(Format):
    tail = "</urlset>\n"
    carries = frozenset((*CORE_FIELDS, *_MARKUP_COLUMNS))

    def entries(self, rows: pl.DataFrame) -> pl.Series:
        outer, inner, closing = ("  ", "\n    ", "\n  ") if self.options.pretty else ("", "", "")
        parts: list[pl.Expr | str] = [f"{outer}<url>{inner}<loc>", escaped_urls(rows["loc"]), "</loc>"]
        parts += [element(name, pl.col(name), inner) for name in CORE_FIELDS[1:] if name in rows.columns]
        for name in _MARKUP_COLUMNS:
            if name in rows.columns:
                markup = pl.col(name)
                if inner and name == "extra":
                    markup = inner + markup
                elif inner:
                    markup = markup.str.replace_many(list(_INDENTED), list(_INDENTED.values()), leftmost=True)
                parts.append(markup)
        return rows.select(concatenated(*parts, closing + _END)).to_series()

    def head(self, facts: FileFacts) -> str:
        used = "".join(f' xmlns:{e.prefix}="{e.namespace}"' for e in EXTENSIONS if e.name in facts.extensions)
        schema = "sitemap.xsd" if self.options.schema_location else None
        return DECLARATION + marker(facts.set_name) + root_tag("urlset", schema, used)


def retired_stub(set_name: str, day: str) -> bytes:
    return f"{DECLARATION}{marker(set_name, retired=day)}{root_tag('urlset', None)}{Urlset.tail}".encode()
