"""Entries read column-wise. A grammar vouches for the plain ones, and the others go to lxml."""

import itertools
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from .._clean.column import VALUE, Column, each
from .._formats.items import read_items
from .._formats.markup import before, text_of, without_cdata
from .._model.entities import ANY_ENTITY, ENTITIES, NEVER_PLAIN
from .._model.extensions import CORE_FIELDS, IMAGES, Extension, Field
from .._rows.batch import Batch, Part, joined, since_part_start, split_parts
from .document import Reading
from .xml_context import EXACT, Context

END = "</url>"
_SPACE = r"[ \t\n]*"
_TEXT = f"(?:[^{NEVER_PLAIN}]|{ANY_ENTITY})*"
# An address that will be left out is not plain, so that its finding has an exact line.
_LOC_START = rf"(?:[^{NEVER_PLAIN}\s\x7f-\x9f]|{ANY_ENTITY})"
_LOC = rf"{_SPACE}{_LOC_START}(?:[^{NEVER_PLAIN}\t\n\x7f-\x9f]|{ANY_ENTITY})*{_SPACE}"
_UNPADDED = rf"(?:[^{NEVER_PLAIN} \t\n](?:[^{NEVER_PLAIN}]*[^{NEVER_PLAIN} \t\n])?)?"
_QUOTED = rf'"(?:[^{NEVER_PLAIN}"\t\n]|{ANY_ENTITY})*"'
_QUOTED_WORD = '"[A-Za-z]*"'
_BETWEEN = r"(?:[ \t\n]|<!--(?:[^<\-\x00-\x08\x0b-\x1f]|-[^<\-\x00-\x08\x0b-\x1f])*-->)*"
_REPEATED_IN_IMAGE = "|".join(f"<image:{f.name}>(?:[^<]|</?image:[^i])*<image:{f.name}>" for f in IMAGES.fields)
_REFERENCE = r"&[A-Za-z][A-Za-z0-9]*;|&#"


def _element(tag: str, content: str = _TEXT, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{content}</{tag}>{_SPACE}"


def _field(prefix: str, field: Field) -> str:
    attributes = "".join(f"(?: {a.xml_name}={_QUOTED_WORD if a.kind in EXACT else _QUOTED})?" for a in field.attributes)
    content = _UNPADDED if field.kind in EXACT else _TEXT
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


def cut_at(end: str, parts: list[Part]) -> pl.DataFrame:
    """The parts in pieces, each `closed` if `end` followed it."""
    pieces = split_parts(parts, end)
    return pieces.with_columns(closed=pieces["part"] == pieces["part"].shift(-1, fill_value=len(parts)))


def with_lines(pieces: pl.DataFrame) -> pl.DataFrame:
    """With the `line` on which each starts, and the number of `breaks` in it."""
    breaks = pieces["text"].str.count_matches("\n", literal=True)
    return pieces.with_columns(pl.col("line") + since_part_start(pl.lit(breaks.cum_sum() - breaks)), breaks=breaks)


def _loc_lines(pieces: pl.DataFrame) -> pl.Series:
    if pieces["breaks"].max() == 1:
        return pieces["line"] + pieces["text"].str.starts_with("\n").cast(pl.UInt32)
    return pieces["line"] + before(pieces["text"], "<loc>").str.count_matches("\n", literal=True)


class PlainBatch(Batch):
    """Every row has an address with no padding and no control character."""


@dataclass(frozen=True)
class ParseUrlset:
    reading: Reading
    context: Context

    def __call__(self, parts: list[Part]) -> Batch:
        pieces = cut_at(END, parts)
        closed = pieces["closed"]
        # What follows a part's last entry is rarely more than white space.
        tails = (~closed).arg_true()
        loud = tails.filter(~pieces["text"].gather(tails).str.contains(rf"\A{_BETWEEN}\z"))
        written = pieces["text"]
        holds = pl.Series([part.text for part in parts], dtype=pl.Binary).bin.contains  # Faster than entry by entry.
        extensions = tuple(e for e in self.context.usual_extensions if holds(f"<{e.element}".encode()).any())
        fields = [] if self.reading.locs_only else [n for n in CORE_FIELDS[1:] if holds(f"<{n}>".encode()).any()]
        column = Column(written)
        plain = column.has(_grammar(extensions, ordered=True)) & closed
        irregular = (~plain & closed).scatter(loud, True)
        if irregular.any():
            for part in column.where(irregular & closed):
                self._second_chance(part, extensions)
            plain = closed & column.values.is_not_null()
            irregular = irregular & ~plain
        elif not self.reading.exact_lines:
            batch = self._extract(pieces.filter(plain), fields, extensions)
            return PlainBatch(batch.rows, batch.items)

        pieces = (with_lines(pieces) if holds(b"\n").any() else pieces).with_row_index("order")
        rows = pieces.with_columns(text=column.values, line=_loc_lines(pieces) if "breaks" in pieces else "line")
        for rule, positions in column.noted:
            shown = rows[positions].filter(plain.gather(positions))
            self.reading.run.findings.add_rows(rule, shown, text_of(shown["text"], "loc"))
        batch = self._extract(rows.filter(plain), fields, extensions)
        if irregular.any():
            from .xml_forms import read_pieces  # Plain files need no lxml.
            from .xml_irregular import Collector

            others = read_pieces(pieces.filter(irregular), END, Collector, self.reading, self.context)
            batch = joined([batch, others], ("order",))
        return Batch(batch.rows.drop("order"), batch.items)

    def _second_chance(self, column: Column, extensions: tuple[Extension, ...]) -> None:
        """Mend what is common and simple. What still is not plain becomes null."""
        written = column.values
        column.values = without_cdata(written)
        for part in column.where(column.has_text("&") & ~column.has_text("<!--")):
            others = part.values.str.replace_all(ANY_ENTITY, "")
            for bare in part.where(others.str.contains("&", literal=True) & ~others.str.contains(_REFERENCE)):
                bare.note("xml-bare-ampersand")
                bare.values = bare.values.str.replace_many([*ENTITIES, "&"], [*ENTITIES, "&amp;"], leftmost=True)
        mended = column.values.zip_with(column.values != written, written.clear(len(written)))
        for part in column.where(~mended.str.contains(_grammar(extensions, ordered=True)).fill_null(False)):
            part.reject("", ~part.has(_grammar(extensions, ordered=False)))
            part.reject("", ~part.has_text("<loc>"))
            for name in CORE_FIELDS:
                part.reject("", part.values.str.count_matches(f"<{name}>", literal=True) > 1)
            if IMAGES in extensions:
                part.reject("", part.has(_REPEATED_IN_IMAGE))
            part.note("element-order")

    def _extract(self, pieces: pl.DataFrame, fields: list[str], extensions: tuple[Extension, ...]) -> Batch:
        text = pieces["text"]
        columns = [self._value(text_of(text, name)).alias(name) for name in ("loc", *fields)]
        items = {}
        for extension in () if self.reading.locs_only else extensions:
            if (frame := read_items(extension, text)).height:
                items[extension.name] = frame.with_columns(map(self._value, frame.drop("at")))
        return Batch(pieces.drop("part", "text", "closed", "breaks", strict=False).hstack(columns), items)

    def _value(self, texts: pl.Series) -> pl.Series:
        texts = texts.str.strip_chars()
        if self.reading.audit or texts.str.len_bytes().min() != 0:
            return texts
        return each(texts, pl.when(VALUE != "").then(VALUE))
