"""Entries read column-wise. A grammar vouches for the plain ones, and the others go to lxml."""

import itertools
import re
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from .._clean.column import VALUE, Column, each
from .._formats.items import read_items
from .._formats.markup import ENTITIES, before, escaped, text_of
from .._model.extensions import CORE_FIELDS, IMAGES, Extension, Field
from .._rows.batch import Batch, Part, joined, since_part_start, split_parts
from .document import Reading
from .xml_context import EXACT, Context

END = "</url>"
_SPACE = r"[ \t\n]*"
_ENTITY = "|".join(ENTITIES)
_NEVER = r"<>&\x00-\x08\x0b-\x1f\x{fffd}-\x{ffff}"
_TEXT = f"(?:[^{_NEVER}]|{_ENTITY})*"
# An address that will be left out is not plain, so that its finding has an exact line.
_LOC = rf"{_SPACE}(?:[^{_NEVER}\s\x7f-\x9f]|{_ENTITY})(?:[^{_NEVER}\t\n\x7f-\x9f]|{_ENTITY})*{_SPACE}"
_QUOTED = rf'"(?:[^{_NEVER}"\t\n]|{_ENTITY})*"'
_QUOTED_WORD = '"[A-Za-z]*"'
_BETWEEN = r"(?:[ \t\n]|<!--(?:[^<\-\x00-\x08\x0b-\x1f]|-[^<\-\x00-\x08\x0b-\x1f])*-->)*"
_REPEATED_IN_IMAGE = "|".join(f"<image:{f.name}>(?:[^<]|</?image:[^i])*<image:{f.name}>" for f in IMAGES.fields)
_REFERENCE = r"&[A-Za-z][A-Za-z0-9]*;|&#"


def _element(tag: str, content: str = _TEXT, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{content}</{tag}>{_SPACE}"


def _field(prefix: str, field: Field) -> str:
    attributes = "".join(f"(?: {a.xml_name}={_QUOTED_WORD if a.kind in EXACT else _QUOTED})?" for a in field.attributes)
    content = rf"(?:[^{_NEVER} \t\n](?:[^{_NEVER}]*[^{_NEVER} \t\n])?)?" if field.kind in EXACT else _TEXT
    return f"(?:{_element(f'{prefix}:{field.xml_name}', content, attributes)}){'*' if field.kind == 'list' else '?'}"


def _item(extension: Extension, ordered: bool) -> str:
    if extension.attributes:
        orders = itertools.permutations(["rel", "(?:hreflang|media)", "href"])
        attributes = "|".join("".join(f"{_SPACE} {name}={_QUOTED}" for name in order) for order in orders)
        return f"<{extension.element}(?:{attributes}){_SPACE}(?:/>|></{extension.element}>){_SPACE}"
    inner = _SPACE
    for wrapper, fields in itertools.groupby(extension.fields, lambda field: field.wrapper):
        parts = [_field(extension.prefix, field) for field in fields if field.kind != "markup"]
        # Shopify and Yoast put an image's title before its caption.
        some = "".join(parts) if ordered or extension is not IMAGES else f"(?:{'|'.join(parts)})*"
        inner += _element(f"{extension.prefix}:{wrapper}", _SPACE + some) if wrapper else some
    return _element(extension.element, inner)


@lru_cache
def _grammar(extensions: tuple[Extension, ...], ordered: bool) -> str:
    core = [_element(name, {"loc": _LOC, "changefreq": "[A-Za-z]*"}.get(name, _TEXT)) for name in CORE_FIELDS]
    items = [_item(extension, ordered) for extension in extensions]
    if ordered:
        body = core[0] + "".join(f"(?:{part})?" for part in core[1:]) + (f"(?:{'|'.join(items)})*" if items else "")
    else:
        body = f"(?:{'|'.join(core + items)})*"
    return rf"\A{_BETWEEN}<url>{_SPACE}{body}\z"


def _without_cdata(texts: pl.Series) -> pl.Series:
    """Sections that hold a "<" are gone by now, so each ends before the next begins."""
    pieces = texts.str.split("<![CDATA[").to_frame("text").with_row_index().explode("text")
    halves = pl.col("text").str.splitn("]]>", 2).struct
    inside = pl.col("index") == pl.col("index").shift(1)
    plain = (
        pl.when(inside)
        .then(pl.coalesce(escaped(halves[0]) + halves[1], "<![CDATA[" + pl.col("text")))
        .otherwise("text")
    )
    return pieces.select("index", text=plain).group_by("index", maintain_order=True).agg("text")["text"].list.join("")


def _with_lines(pieces: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The pieces with the `line` on which each starts, and the line of each one's address."""
    text = pieces["text"]
    breaks = text.str.count_matches("\n", literal=True)
    pieces = pieces.with_columns(pl.col("line") + since_part_start(pl.lit(breaks.cum_sum() - breaks)))
    if breaks.max() == 1:
        leading = text.str.starts_with("\n").cast(pl.UInt32)
    else:
        leading = before(text, "<loc>").str.count_matches("\n", literal=True)
    return pieces, pieces["line"] + leading


class PlainBatch(Batch):
    """Every row has an address with no padding and no control character."""


@dataclass(frozen=True)
class ParseUrlset:
    reading: Reading
    context: Context

    def __call__(self, parts: list[Part]) -> Batch:
        pieces = split_parts(parts, END)
        # What follows a part's last entry is rarely more than white space.
        closed = pieces["part"] == pieces["part"].shift(-1, fill_value=len(parts))
        tails = (~closed).arg_true()
        loud = tails.filter(~pieces["text"].gather(tails).str.contains(rf"\A{_BETWEEN}\z"))
        written = pieces["text"]
        holds = pl.Series([part.text for part in parts], dtype=pl.Binary).bin.contains  # Faster than entry by entry.
        extensions = tuple(e for e in self.context.usual_extensions if holds(f"<{e.element}".encode()).any())
        fields = [] if self.reading.locs_only else [n for n in CORE_FIELDS[1:] if holds(f"<{n}>".encode()).any()]
        column = Column(written)
        plain = column.has(_grammar(extensions, ordered=True)) & closed
        irregular = (~plain & closed).scatter(loud, True)
        extra = None
        if irregular.any():
            extra = self._without_last_flag(column, irregular & closed)
            for part in column.where(irregular & closed):
                self._second_chance(part, extensions)
            plain = closed & column.values.is_not_null()
            irregular = irregular & ~plain
        elif not self.reading.exact_lines:
            batch = self._extract(pieces.filter(plain), fields, extensions)
            return PlainBatch(batch.rows, batch.items)

        pieces, loc_lines = _with_lines(pieces) if holds(b"\n").any() else (pieces, pieces["line"])
        rows = pieces.with_columns(text=column.values, line=loc_lines).with_row_index("order")
        rows = rows if extra is None else rows.with_columns(extra=extra)
        for rule, positions in column.noted:
            shown = rows[positions].filter(plain.gather(positions))
            self.reading.run.findings.add_rows(rule, shown, text_of(shown["text"], "loc"))
        batch = self._extract(rows.filter(plain), fields, extensions)
        if irregular.any():
            others = pieces.with_columns(closed=closed).with_row_index("order").filter(irregular)
            batch = joined([batch, self._one_by_one(others)], ("order",))
        return Batch(batch.rows.drop("order"), batch.items)

    def _without_last_flag(self, column: Column, mask: pl.Series) -> pl.Series | None:
        """Some generators end every entry with an empty element, such as <mobile:mobile/>. Returns it as `extra`."""
        first = str(column.values.filter(mask).first())
        flag = re.search(r"<([a-z]+):([a-z]+) ?/>\Z", first.rstrip(" \t\n")[-200:])
        namespace = flag and self.context.foreign_namespace(flag[1])
        if not (flag and namespace) or self.reading.audit:
            return None
        texts = column.values.str.strip_chars_end(" \t\n")
        flagged = texts.str.ends_with(flag[0]) & mask
        column.values = texts.str.strip_suffix(flag[0]).zip_with(flagged, column.values)
        markup = f'<{flag[1]}:{flag[2]} xmlns:{flag[1]}="{namespace}"/>'
        return each(flagged, pl.when(VALUE).then(pl.lit(markup)))

    def _second_chance(self, column: Column, extensions: tuple[Extension, ...]) -> None:
        """Mend what is common and simple. What still is not plain becomes null."""
        for part in column.where(column.has_text("<![CDATA[")):
            part.values = _without_cdata(part.values)
        for part in column.where(column.has_text("&") & ~column.has_text("<!--")):
            others = part.values.str.replace_all(_ENTITY, "")
            for bare in part.where(others.str.contains("&", literal=True) & ~others.str.contains(_REFERENCE)):
                bare.note("xml-bare-ampersand")
                bare.values = bare.values.str.replace_many([*ENTITIES, "&"], [*ENTITIES, "&amp;"], leftmost=True)
        for part in column.where(~column.has(_grammar(extensions, ordered=True))):
            fits = part.has(_grammar(extensions, ordered=False)) & part.has_text("<loc>")
            for name in CORE_FIELDS:
                fits &= part.values.str.count_matches(f"<{name}>", literal=True) < 2
            if IMAGES in extensions:
                fits &= ~part.has(_REPEATED_IN_IMAGE)
            part.reject("", ~fits)
            part.note("element-order")

    def _extract(self, pieces: pl.DataFrame, fields: list[str], extensions: tuple[Extension, ...]) -> Batch:
        text = pieces["text"]
        columns = [self._value(text_of(text, name)).alias(name) for name in ("loc", *fields)]
        items = {}
        for extension in () if self.reading.locs_only else extensions:
            if (frame := read_items(extension, text)).height:
                items[extension.name] = frame.with_columns(map(self._value, frame.drop("at")))
        return Batch(pieces.drop("part", "text").hstack(columns), items)

    def _value(self, texts: pl.Series) -> pl.Series:
        texts = texts.str.strip_chars()
        if self.reading.audit or texts.str.len_bytes().min() != 0:
            return texts
        return each(texts, pl.when(VALUE != "").then(VALUE))

    def _one_by_one(self, pieces: pl.DataFrame) -> Batch:
        from .xml_irregular import Collector  # Plain files need no lxml.

        collector = Collector(self.reading)
        # Neighbours are read together, as an unknown extension may have a url element of its own.
        run = (pl.col("order") - pl.int_range(pl.len())).alias("run")
        text = pl.when("closed").then(pl.col("text") + END).otherwise("text")
        stretches = pieces.group_by("part", run, maintain_order=True).agg(
            text.str.join("").alias("text"), pl.first("source", "line", "order")
        )
        for stretch, source, line, order in stretches.select("text", "source", "line", "order").iter_rows():
            collector.read(stretch, source, line, self.context, order)
        return collector.batch()
