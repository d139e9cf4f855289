"""Extension items to XML and back, driven by the table of fields."""

import itertools

import polars as pl

from .._model.extensions import EXTENSIONS, EXTRA, Extension, Field
from .._rows.batch import LIST_SEPARATOR, Batch
from .markup import after, before, concatenated, element, escaped, escaped_urls, text_of, unescaped


def _value(field: Field, items: pl.DataFrame) -> pl.Expr:
    value = pl.col(field.name)
    if field.name == "hreflang" or field.kind in ("date", "yes-no", "integer", "decimal"):
        return value
    return escaped_urls(items[field.name]) if field.kind == "url" else escaped(value)


def _attributes(fields: tuple[Field, ...], items: pl.DataFrame) -> list[pl.Expr]:
    return [
        pl.concat_str(pl.lit(f' {field.xml_name}="'), _value(field, items), pl.lit('"'))
        for field in fields
        if field.name in items
    ]


def _field(prefix: str, field: Field, items: pl.DataFrame) -> pl.Expr:
    tag, value = f"{prefix}:{field.xml_name}", pl.col(field.name)
    if field.kind == "markup":
        return value
    if field.kind == "list":
        return element(tag, escaped(value).str.replace_all(f"\\s*{LIST_SEPARATOR}\\s*", f"</{tag}><{tag}>"))
    if attributes := _attributes(field.attributes, items):
        return pl.concat_str(concatenated(f"<{tag}", *attributes, ">"), _value(field, items), pl.lit(f"</{tag}>"))
    return element(tag, _value(field, items))


def item_markup(extension: Extension, items: pl.DataFrame) -> pl.Expr:
    if extension.attributes:
        return concatenated(f"<{extension.element}", *_attributes(extension.attributes, items), "/>")
    parts: list[pl.Expr | str] = []
    for wrapper, fields in itertools.groupby(extension.fields, lambda field: field.wrapper):
        inner = [_field(extension.prefix, field, items) for field in fields if field.name in items]
        parts += [f"<{extension.prefix}:{wrapper}>", *inner, f"</{extension.prefix}:{wrapper}>"] if wrapper else inner
    return concatenated(f"<{extension.element}>", *parts, f"</{extension.element}>")


def joined_per_row(at: pl.Series, texts: pl.Series, height: int) -> pl.Series:
    """The texts of each row as one; null for a row with none. `at` is in order."""
    grouped = pl.DataFrame({"at": at, "text": texts}).set_sorted("at").group_by("at", maintain_order=True).agg("text")
    whole = grouped["text"].list.join("")
    return whole if len(whole) == height else whole.clear(height).scatter(grouped["at"], whole)


def with_markup(batch: Batch) -> pl.DataFrame:
    """The rows of a cleaned batch, with a column of XML for each kind of extension."""
    columns = []
    for extension in EXTENSIONS:
        if (items := batch.items.get(extension.name)) is not None:
            markup = items.select(item_markup(extension, items)).to_series()
            columns.append(joined_per_row(items["at"], markup, batch.rows.height).alias(extension.name))
    return batch.rows.with_columns(columns) if columns else batch.rows


def _read_attributes(tags: pl.Series, fields: tuple[Field, ...]) -> dict[str, pl.Series]:
    return {
        field.name: unescaped(before(after(tags, f' {field.xml_name}="'), '"'))
        for field in fields
        if tags.str.contains(f' {field.xml_name}="', literal=True).any()
    }


def _read_field(prefix: str, field: Field, markup: pl.Series) -> dict[str, pl.Series]:
    tag = f"{prefix}:{field.xml_name}"
    if field.attributes:
        rest = after(markup, f"<{tag}")
        return {field.name: unescaped(before(after(rest, ">"), "<"))} | _read_attributes(
            before(rest, ">"), field.attributes
        )
    if field is EXTRA or field.kind not in ("list", "markup"):
        return {field.name: text_of(markup, tag)}
    every = markup.str.extract_all(f"(?s)<{tag}[ >].*?</{tag}>").list.join("")
    if field.kind == "list":
        every = unescaped(
            every.str.replace_all(r"\s+", " ").str.replace_many([f"<{tag}>", f"</{tag}>"], ["", LIST_SEPARATOR])
        )
    return {field.name: every.str.strip_chars().replace("", None)}


def read_items(extension: Extension, markup: pl.Series) -> pl.DataFrame:
    """The items in plain markup, with `at` for the position of the text that each came from."""
    opening = f"<{extension.element}" + ("" if extension.attributes else ">")
    pieces = pl.select(piece=pl.lit(markup).str.split(opening, literal=False).list.slice(1)).with_row_index("at")
    pieces = pieces.explode("piece").drop_nulls("piece")
    columns = {"at": pieces["at"]}
    if extension.attributes:
        return pl.DataFrame(columns | _read_attributes(before(pieces["piece"], ">"), extension.attributes))
    for field in extension.fields:
        if pieces["piece"].str.contains(f"<{extension.prefix}:{field.xml_name}", literal=True).any():
            columns |= _read_field(extension.prefix, field, pieces["piece"])
    return pl.DataFrame(columns)
