"""XML as text, column-wise. The helpers that read assume plain markup, which callers have made sure of."""

import re
from urllib.parse import quote, unquote

import polars as pl

from .._clean.column import Column
from .._model.entities import ENTITIES, ESCAPES

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
FORMAT_VERSION = 1

_COMMENT = re.compile(r"<!-- sitemill ([^<>]*) -->")


def escape(text: str) -> str:
    for character, entity in ESCAPES.items():  # The ampersand comes first.
        text = text.replace(character, entity)
    return text


def escaped(values: pl.Expr) -> pl.Expr:
    return values.str.replace_many(list(ESCAPES), list(ESCAPES.values()))


def escaped_urls(locs: pl.Series) -> pl.Expr:
    """A cleaned address can hold only these two, and most hold neither."""
    column = Column(locs)
    for part in column.where(column.has("[&']")):
        part.replace("&", "&amp;", literal=True)
        for quoted in part.where(part.has_text("'")):
            quoted.replace("'", "&apos;", literal=True)
    return pl.lit(column.values)


def unescaped(values: pl.Series) -> pl.Series:
    column = Column(values)
    for part in column.where(column.has_text("&")):
        part.values = part.values.str.replace_many(list(ENTITIES), list(ENTITIES.values()))
    return column.values


def without_cdata(texts: pl.Series) -> pl.Series:
    """No section may hold a "<", so that each ends before the next begins."""
    column = Column(texts)
    for part in column.where(column.has_text("<![CDATA[")):
        pieces = part.values.str.split("<![CDATA[").to_frame("text").with_row_index().explode("text")
        halves = pl.col("text").str.splitn("]]>", 2).struct
        inside = pl.col("index") == pl.col("index").shift(1)
        plain = pl.coalesce(escaped(halves[0]) + halves[1], "<![CDATA[" + pl.col("text"))
        pieces = pieces.select("index", text=pl.when(inside).then(plain).otherwise("text"))
        part.values = pieces.group_by("index", maintain_order=True).agg("text")["text"].list.join("")
    return column.values


def element(tag: str, content: pl.Expr, before: str = "") -> pl.Expr:
    """Null where the content is."""
    return pl.format(f"{before}<{tag}>{{}}</{tag}>", content)


def concatenated(*parts: pl.Expr | str) -> pl.Expr:
    """Null parts are left out."""
    return pl.concat_str([pl.lit(part) if isinstance(part, str) else part for part in parts], ignore_nulls=True)


def after(text: pl.Series, mark: str) -> pl.Series:
    """What follows the first `mark`. Finding and slicing is several times faster than a capturing regex."""
    return text.str.slice(text.str.find(mark, literal=True) + len(mark))


def before(text: pl.Series, mark: str) -> pl.Series:
    return text.str.slice(0, text.str.find(mark, literal=True))


def text_of(markup: pl.Series, tag: str) -> pl.Series:
    start = markup.str.find(f"<{tag}>", literal=True) + len(f"<{tag}>")
    return unescaped(markup.str.slice(start, markup.str.find(f"</{tag}>", literal=True) - start))


def comment(**facts: object) -> str:
    """One of the comments in which a set keeps its own state."""
    text = " ".join(
        f"{name}={quote(str(value), safe='/:')}" for name, value in facts.items() if value not in (None, "")
    )
    return f"<!-- sitemill {text.replace('--', '-%2D').replace('--', '-%2D')} -->\n"


def read_comment(text: str) -> dict[str, str]:
    """The facts in the first of our comments; empty if there is none."""
    found = _COMMENT.search(text)
    return {name: unquote(value) for name, value in re.findall(r"(\w+)=(\S*)", found[1])} if found else {}


def marker(set_name: str, **facts: object) -> str:
    return comment(set=set_name, version=FORMAT_VERSION, **facts)
