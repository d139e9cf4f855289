"""A table's extensions: nested columns, flat ones such as video_title or hreflang_de, and the keys of sitemap.js."""

import re
from collections import defaultdict
from collections.abc import Callable

import polars as pl

from .._clean.values import trimmed
from .._formats.markup import concatenated, escaped
from .._model.extensions import ALTERNATES, EXTENSIONS, IMAGES, VIDEOS, Extension
from .._rows.batch import LIST_SEPARATOR, optional, stacked
from .names import item_fields, simple
from .tables import Table

MOBILE_MEDIA = "only screen and (max-width: 640px)"
_LANGUAGE_COLUMN = re.compile(r"(?i)(?:hreflang|alternate)[ _:.-]+(x[_-]default|[a-z]{2}(?:[_-][a-z]{2,4}){0,2})")
_LINK_KEYS = {"androidlink": "alternate", "amplink": "amphtml"}

Text = Callable[[str], pl.Series]


class ItemColumns:
    def __init__(self, names: list[str], fields: dict[str, list[str]]) -> None:
        self._nested = {e.name: fields[e.name] for e in EXTENSIONS if e.name in fields}
        self._flat: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
        self._links = {name: {"media": MOBILE_MEDIA} for name in fields.get("mobile", [])}
        for name in names:
            if language := _LANGUAGE_COLUMN.fullmatch(name.strip()):
                self._links[name] = {"hreflang": language[1].replace("_", "-")}
            elif simple(name) in _LINK_KEYS:
                self._links[name] = {"rel": _LINK_KEYS[simple(name)]}
            elif flat := re.fullmatch(r"(image|video|news)(\d*)([a-z]*)(\d*)", simple(name)):
                extension = next(e for e in EXTENSIONS if e.prefix == flat[1])
                field = item_fields(extension).get(flat[3])
                if field and simple(name) != flat[1]:
                    self._flat[extension.name, int(flat[2] or flat[4] or 0)][field] = name
        if "loc" not in self._flat.get((IMAGES.name, 0), {"loc": ""}) and IMAGES.name in self._nested:
            self._flat[IMAGES.name, 0]["loc"] = self._nested.pop(IMAGES.name)[0]  # "image" beside "image_title".

    @property
    def names(self) -> set[str]:
        flat = (name for columns in self._flat.values() for name in columns.values())
        return {*self._links, *flat, *(name for names in self._nested.values() for name in names)}

    def read(self, table: Table, text: Text) -> dict[str, pl.DataFrame]:
        found: dict[str, list[pl.DataFrame]] = defaultdict(list)
        for extension in EXTENSIONS:
            for name in self._nested.get(extension.name, []):
                at, items = table.items(name)
                if len(at):
                    found[extension.name].append(_nested_items(extension, at, items))
        for (kind, _), columns in sorted(self._flat.items()):
            cells = pl.DataFrame({field: trimmed(text(name)) for field, name in columns.items()})
            if "tags" in columns:
                cells = cells.with_columns(pl.col("tags").str.replace_all(r"\s*[,|]\s*", LIST_SEPARATOR))
            found[kind].append(cells.with_row_index("at").filter(pl.any_horizontal(pl.exclude("at").is_not_null())))
        for name, attributes in self._links.items():
            hrefs = trimmed(text(name)).to_frame("href").with_row_index("at").drop_nulls()
            found[ALTERNATES.name].append(hrefs.with_columns(pl.lit(v).alias(k) for k, v in attributes.items()))
        whole = {
            kind: stacked(parts).sort("at", maintain_order=True) if parts[1:] else parts[0]
            for kind, parts in found.items()
        }
        if (links := whole.get(ALTERNATES.name)) is not None:
            whole[ALTERNATES.name] = links.with_columns(optional(links, "rel").fill_null("alternate"))
        return {kind: frame for kind, frame in whole.items() if frame.height}


def _nested_items(extension: Extension, at: pl.Series, items: Table) -> pl.DataFrame:
    columns = {"at": at}
    known = item_fields(extension)
    for name in items.names:
        if field := known.get(simple(name)):
            values = items.text(name, decimal=field == "rating")
            if values.null_count() < len(values):
                columns[field] = columns[field].fill_null(values) if field in columns else values
    frame = pl.DataFrame(columns)

    def value(name: str) -> pl.Expr:
        return escaped(pl.lit(items.text(name))) if name in items.names else pl.lit(None, pl.String)

    if extension is VIDEOS and "price" in items.names:
        attributes = [f' {name}="' + value(f"price:{name}") + '"' for name in ("currency", "resolution", "type")]
        frame = frame.with_columns(
            prices=concatenated("<video:price", *attributes, ">") + value("price") + "</video:price>"
        )
    if extension is VIDEOS and "id" in items.names:
        frame = frame.with_columns(ids='<video:id type="url">' + value("id") + "</video:id>")
    return frame
