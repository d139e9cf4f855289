"""A column under repair, which remembers the rules that its values met."""

from collections.abc import Callable, Iterator

import polars as pl

Marks = list[tuple[str, pl.Series]]  # A rule, and the positions that met it.


class Column:
    """A rejected value becomes null, so later steps pass it by and it keeps its first reason."""

    def __init__(self, values: pl.Series) -> None:
        self.values = values
        self.rejected: Marks = []
        self.noted: Marks = []

    def has(self, pattern: str) -> pl.Series:
        return self.values.str.contains(pattern)

    def has_text(self, text: str) -> pl.Series:
        return self.values.str.contains(text, literal=True)

    def reject(self, rule: str, mask: pl.Series | None = None) -> None:
        positions = self._positions(mask)
        if len(positions):
            self.rejected.append((rule, positions))
            self.values = self.values.clone().scatter(positions, None)

    def note(self, rule: str, mask: pl.Series | None = None) -> None:
        positions = self._positions(mask)
        if len(positions):
            self.noted.append((rule, positions))

    def reject_blanks(self, rule: str, raw: pl.Series) -> None:
        """Reject the values of `raw` that cleaning took for no value at all."""
        gone = raw.is_not_null() & self.values.is_null()
        if gone.any():
            self.rejected.append((rule, (gone & self.reasons().is_null()).arg_true()))

    def _positions(self, mask: pl.Series | None) -> pl.Series:
        present = self.values.is_not_null()
        return (present if mask is None else mask & present).arg_true()

    def replace(self, pattern: str, value: str, literal: bool = False) -> None:
        self.values = self.values.str.replace_all(pattern, value, literal=literal)

    def where(self, mask: pl.Series) -> Iterator["Column"]:
        """Work on just the values that need it: the body of `for part in column.where(...)` runs once or never."""
        if not mask.any():
            return
        if mask.all(ignore_nulls=False):
            yield self
            return
        positions = mask.arg_true()
        part = Column(before := self.values.gather(positions))
        yield part
        if part.values is not before:
            self.values = self.values.clone().scatter(positions, part.values)
        self._adopt(part, positions.gather)

    def distinct(self) -> Iterator["Column"]:
        """Like `where`, but work on each different value once."""
        before = self.values
        if before.head(200).n_unique() == min(200, len(before)):
            yield self
            return
        different = before.drop_nulls().unique()
        part = Column(different)
        yield part
        self.values = before.replace_strict(different, part.values, default=None, return_dtype=pl.String)
        self._adopt(part, lambda positions: before.is_in(different.gather(positions).implode()).arg_true())

    def _adopt(self, part: "Column", locate: Callable[[pl.Series], pl.Series]) -> None:
        self.rejected += [(rule, locate(positions)) for rule, positions in part.rejected]
        self.noted += [(rule, locate(positions)) for rule, positions in part.noted]

    def reasons(self) -> pl.Series:
        reasons = pl.Series("skip", dtype=pl.String).extend_constant(None, len(self.values))
        for rule, positions in self.rejected:
            reasons = reasons.scatter(positions, rule)
        return reasons


def mapped(values: pl.Series, convert: Callable[[str], str | None]) -> pl.Series:
    """Call Python once for each different value."""
    different = values.drop_nulls().unique()
    results = pl.Series([convert(value) for value in different.to_list()], dtype=pl.String)
    return values.replace_strict(different, results, default=None, return_dtype=pl.String)


def each(values: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluate an expression of `VALUE`."""
    return values.to_frame("value").select(expression.alias(values.name)).to_series()


VALUE = pl.col("value")
