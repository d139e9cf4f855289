"""Rows as CSV, JSON Lines, Parquet and `Page`s."""

import io
from collections.abc import Iterator

import polars as pl

from .._model.extensions import CORE_FIELDS, EXTENSIONS, NEWS, Extension
from .._model.page import Page
from .._rows.batch import LIST_SEPARATOR, Batch

FORMULA_START = r"'*[=+\-@\t\r]"  # What makes a spreadsheet run a cell. Reading takes the added ' off again.


def _item_type(extension: Extension) -> pl.Struct:
    return pl.Struct({f.name: pl.List(pl.String) if f.kind == "list" else pl.String for f in extension.columns})


SCHEMA = pl.Schema(
    {name: pl.String() for name in CORE_FIELDS}
    | {e.name: _item_type(e) if e is NEWS else pl.List(_item_type(e)) for e in EXTENSIONS}
    | {"extra": pl.String(), "title": pl.String(), "sitemap": pl.String()}
)


def nested(batch: Batch, sources: list[str]) -> pl.DataFrame:
    """Those columns of `SCHEMA` that the batch has, each extension with just the fields that it has."""
    rows = batch.rows.with_row_index("at")
    for extension in EXTENSIONS:
        if (items := batch.items.get(extension.name)) is not None and len(items.columns) > 1:
            fields = [
                pl.col(field.name).str.split(LIST_SEPARATOR) if field.kind == "list" else pl.col(field.name)
                for field in extension.columns
                if field.name in items.columns
            ]
            item = pl.col(extension.name)
            listed = items.select("at", pl.struct(fields).alias(extension.name)).group_by("at", maintain_order=True)
            rows = rows.join(
                listed.agg(item.first() if extension is NEWS else item), on="at", how="left", maintain_order="left"
            )
    numbers = rows["source"].unique()
    names = pl.col("source").replace_strict(numbers, [sources[number] for number in numbers], return_dtype=pl.String)
    rows = rows.with_columns(sitemap=names)
    return rows.select(name for name in SCHEMA if name in rows.columns)


def conformed(rows: pl.DataFrame) -> pl.DataFrame:
    """With every column and field of `SCHEMA`."""
    return rows.match_to_schema(SCHEMA, missing_columns="insert", missing_struct_fields="insert")


def _json(struct: pl.Expr) -> pl.Expr:
    # Inside a JSON string a quote is always escaped, so this can only match a member.
    return struct.struct.json_encode().str.replace_all(r',"\w+":null', "")


def text_lines(lines: pl.Series) -> bytes:
    text: bytes = pl.concat([lines, pl.Series([""])], rechunk=False).str.join("\n").cast(pl.Binary).item()
    return text


def json_lines(rows: pl.DataFrame) -> bytes:
    return text_lines(rows.select(_json(pl.struct(pl.all()))).to_series())


def csv_lines(rows: pl.DataFrame, header: bool) -> bytes:
    """Nested values become JSON, and no cell can act as a formula."""
    cells = []
    for name, kind in rows.schema.items():
        cell = pl.col(name)
        if kind.is_nested():
            cell = pl.when(cell.is_not_null()).then(_json(pl.struct(cell)).str.slice(len(name) + 4).str.head(-1))
        elif kind == pl.String and rows[name].str.contains(f"^{FORMULA_START}").any():
            cell = cell.str.replace(f"^{FORMULA_START}", "'${0}")
        cells.append(cell.alias(name))
    buffer = io.BytesIO()
    rows.select(cells).write_csv(buffer, include_header=header)
    return buffer.getvalue()


def pages(batch: Batch) -> Iterator[Page]:
    def columns(frame: pl.DataFrame, names: list[str]) -> list[list[object]]:
        return [frame[name].to_list() if name in frame.columns else [None] * frame.height for name in names]

    made = list(map(Page, *columns(batch.rows, list(CORE_FIELDS))))
    for name in ("extra", "title"):
        if name in batch.rows.columns:
            for page, value in zip(made, batch.rows[name].to_list(), strict=True):
                setattr(page, name, value)
    for extension in EXTENSIONS:
        if (items := batch.items.get(extension.name)) is not None:
            if "tags" in items.columns:
                items = items.with_columns(pl.col("tags").str.split(LIST_SEPARATOR))
            records = map(extension.record, *columns(items, list(extension.record.__annotations__)))
            for at, record in zip(items["at"].to_list(), records, strict=True):
                if hasattr(record, "tags"):
                    record.tags = tuple(record.tags or ())
                page = made[at]
                if extension is NEWS:
                    page.news = page.news or record
                elif held := getattr(page, extension.name):
                    held.append(record)
                else:
                    setattr(page, extension.name, [record])
    return iter(made)
