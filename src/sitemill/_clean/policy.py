"""What the user asks for beyond validity: rewriting addresses, and filtering them."""

import re
from urllib.parse import quote

import polars as pl

from .._model.errors import OptionError
from .._model.options import Options
from .column import Column
from .urls import PATH, Base, on_path


def _wildcards(pattern: str, anything: str) -> str:
    """A pattern as a regular expression over cleaned addresses."""
    return anything.join(re.escape(quote(piece, safe="%!$&'()+,;=:@/?")) for piece in pattern.split("*"))


def rewrite(column: Column, options: Options) -> None:
    if options.drop_params or options.sort_query:
        for part in column.where(column.has_text("?")):
            part.values = _rewrite_query(part.values, options)
    if options.trailing_slash == "add":  # Not after a file name.
        for part in column.where(~column.has(r"^[^?]*(?:/|/[^/?]*\.[A-Za-z][A-Za-z0-9]{0,4})(?:\?|$)")):
            part.values = on_path(part.values, PATH + "/")
    elif options.trailing_slash == "strip":  # The root keeps its slash.
        for part in column.where(column.has(r"^https?://[^/]*/[^?]*[^/?]/+(?:\?|$)")):
            part.values = on_path(part.values, PATH.str.strip_chars_end("/"))


def _rewrite_query(locs: pl.Series, options: Options) -> pl.Series:
    parts = locs.str.splitn("?", 2).struct.unnest()
    pairs = parts.select(pair=pl.col("field_1").str.split("&")).with_row_index().explode("pair")
    pairs = pairs.with_columns(name=pl.col("pair").str.split_exact("=", 0).struct[0])
    if options.drop_params:
        names = [name.strip() for listed in options.drop_params for name in listed.split(",")]
        pairs = pairs.filter(~pl.col("name").str.contains(f"^(?:{'|'.join(_wildcards(n, '.*') for n in names)})$"))
    if options.sort_query:  # By name alone: the order of a repeated parameter's values has meaning.
        pairs = pairs.sort("index", "name", maintain_order=True)
    queries = pairs.group_by("index", maintain_order=True).agg("pair").with_columns(pl.col("pair").list.join("&"))
    whole = parts.with_row_index().join(queries, on="index", how="left", maintain_order="left")
    return whole.select(pl.concat_str(PATH, "pair", separator="?", ignore_nulls=True)).to_series()


class Filters:
    def __init__(self, options: Options, base: Base | None) -> None:
        self._include = {pattern: _regex(pattern, base) for pattern in options.include}
        self._exclude = {pattern: _regex(pattern, base) for pattern in options.exclude}
        self.unmatched = {*self._include, *self._exclude}

    def apply(self, column: Column) -> None:
        included, excluded = self._any(column, self._include), self._any(column, self._exclude)
        if included is not None:
            column.reject("loc-filtered", ~included)
        if excluded is not None:
            column.reject("loc-filtered", excluded)

    def _any(self, column: Column, patterns: dict[str, str]) -> pl.Series | None:
        matched = None
        for pattern, regex in patterns.items():
            mask = column.has(regex)
            if mask.any():
                self.unmatched.discard(pattern)
            matched = mask if matched is None else matched | mask
        return matched


def _regex(pattern: str, base: Base | None) -> str:
    if pattern.startswith("re:"):
        try:
            pl.Series([""]).str.contains(pattern[3:])
        except pl.exceptions.PolarsError as error:
            cause = re.search(r"(?m)^error: (.*)", str(error))
            raise OptionError(f'"{pattern}" is not a valid regular expression: {cause[1] if cause else ""}') from None
        return pattern[3:]
    body = _wildcards(pattern, ".*")
    if not pattern.startswith(("/", "*", "http://", "https://")):
        return body
    start = ""
    if pattern.startswith("/"):  # From the site's root, or from the base path.
        start = "https?://[^/]*" + (f"(?:{re.escape(base.path)})?" if base else "")
    if "*" in pattern or re.fullmatch(r"(?:https?://[^/]*)?/", pattern):
        return rf"^{start}{body}(?:\?|$)"
    return f"^{start}{body}" + ("" if pattern.endswith("/") else "(?:[/?]|$)")  # A plain path covers all below it.
