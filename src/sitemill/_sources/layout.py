"""Which column of a table is which field."""

import polars as pl

from .._formats.tables import FORMULA_START
from .._model.errors import OptionError, SourceError, suggestion
from .._model.options import Options
from .._rows.batch import Batch, has_values
from . import exports
from .items import ItemColumns
from .names import FIELDS, simple
from .tables import Table
from .template import Template

BY_SEGMENT = "segment"
FEED_FORMATS = ("rss", "atom", "mrss")


def named_columns(options: Options) -> dict[str, str]:
    named = {}
    for pair in options.column:
        field, equals, name = pair.partition("=")
        if not equals or field not in FIELDS:
            raise OptionError(f'--column takes FIELD=NAME, where FIELD is one of {", ".join(FIELDS)}, not "{pair}"')
        named[field] = name
    section = options.section_by if options.section_by != BY_SEGMENT else None
    others = {"loc": options.loc_column, "lastmod": options.lastmod_column, "section": section}
    return named | {field: name for field, name in others.items() if name is not None}


def address_columns(options: Options) -> set[str]:
    """Simple names, any of which shows that a row is the header."""
    if options.template:
        return set(map(simple, Template(options.template).columns))
    named = named_columns(options).get("loc")
    return {simple(named)} if named else set(FIELDS["loc"])


class Layout:
    """In `records`, keys may come and go from row to row, so none is demanded and all synonyms are read."""

    def __init__(self, names: list[str], options: Options, *, records: bool = False, guarded: bool = False) -> None:
        self._names = names
        self._guarded = guarded
        self._template = Template(options.template) if options.template else None
        by_simple: dict[str, list[str]] = {}
        for name in names:
            by_simple.setdefault(simple(name), []).append(name)
        self._by_simple = by_simple
        named = named_columns(options)
        self.fields = {
            field: [column] for field, wanted in named.items() if wanted and (column := self._find(wanted, records))
        }
        for field, usual in FIELDS.items():
            taken = self.fields.get("loc", [])
            found = [name for each in usual for name in by_simple.get(each, []) if name not in taken]
            if field == "loc" and records:  # There "links" and "canonical" are never the page's own address.
                found = [name for name in found if simple(name) in ("loc", "url", "address", "path")] or found[:1]
            if found and field not in named and not (field == "loc" and self._template):
                self.fields[field] = found if records else found[:1]
        if options.format not in FEED_FORMATS and "title" not in named:  # Most tables have one, and only feeds use it.
            self.fields.pop("title", None)
        if "group" not in self.fields or ("lang" not in self.fields and not records):
            self.fields.pop("group", None)
            self.fields.pop("lang", None)
        if self._template:
            self._template_columns = {name: self._find(name, records) for name in self._template.columns}
        elif "loc" not in self.fields and not records:
            raise SourceError(
                f"no column holds addresses (it has {self._listed()}); name one with --loc-column, "
                'or build them with --template "/products/{slug}"'
            )
        self._items = ItemColumns(names, self.fields)

    @property
    def used(self) -> list[str]:
        """The columns that are read."""
        used = self._items.names.union(*self.fields.values(), self._template_columns.values() if self._template else ())
        return [name for name in self._names if name in used]

    def _listed(self) -> str:
        return ", ".join(self._names[:30]) or "none"

    def _find(self, wanted: str, optional: bool) -> str | None:
        found = [wanted] if wanted in self._names else self._by_simple.get(simple(wanted), [])
        if not found and not optional:
            raise SourceError(
                f'there is no column "{wanted}" (it has {self._listed()}){suggestion(wanted, self._names)}'
            )
        return found[0] if found else None

    def batch(self, table: Table, places: pl.DataFrame) -> Batch:
        def text(name: str | None, decimal: bool = False) -> pl.Series:
            if name is None:
                return pl.Series(dtype=pl.String).extend_constant(None, places.height)
            values = table.text(name, decimal)
            if self._guarded and values.str.starts_with("'").any():
                values = values.str.replace(f"^'({FORMULA_START})", "${1}")
            return values

        def field(name: str) -> pl.Series:
            values, *others = [text(each, name == "priority") for each in self.fields.get(name, [])] or [text(None)]
            for other in others:
                values = values.fill_null(other)
            return values.alias(name)

        plain = ("lastmod", "changefreq", "priority", "extra", "title", "group", "lang", "section", "canonical")
        rows = places.hstack([field(name) for name in plain if name in self.fields])
        if has_values(rows, "extra"):  # A column of that name is often about something else.
            rows = rows.with_columns(pl.when(pl.col("extra").str.contains(r"^\s*<")).then("extra"))
        if cells := {name: field(name) for name in exports.COLUMNS if name in self.fields}:
            rows = rows.hstack(exports.unfit(cells, simple(self.fields.get("status", [""])[0]) != "status"))
        if self._template:
            made = self._template.fill(lambda name: text(self._template_columns[name]))
            rows = rows.with_columns(made["loc"])
            if has_values(made, "detail"):
                lacking = {
                    "skip": pl.when(made["detail"].is_not_null()).then(pl.lit("template-value-missing")),
                    "detail": pl.lit(made["detail"]),
                }
                rows = rows.with_columns(
                    (pl.coalesce(name, value) if cells else value).alias(name) for name, value in lacking.items()
                )
        else:
            rows = rows.with_columns(field("loc"))
        return Batch(rows, self._items.read(table, text))
