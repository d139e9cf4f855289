"""Pieces of XML that differ only in their values, parsed once for all.

A generator writes entry after entry in one form. The parser is given that form with a mark in place of each value, and
whatever it makes of the marks is then made of the real values, column-wise.
"""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Generic, TypeVar

import polars as pl

from .._model.entities import ANY_ENTITY, ENTITIES, NEVER_PLAIN
from .column import Column

R = TypeVar("R")

FEWEST = 100  # Fewer pieces are parsed faster one by one.
_MOST_MISSES = 4  # Forms that are rare or cannot be used. Each costs a search of all that is left.
_MOST_VALUES, _LONGEST_SAMPLE = 150, 30_000  # Polars limits the size of a compiled expression.

# A mark holds each spelling that a value may, and so shows how the parser's result spells it.
_OPEN, _NEXT, _CLOSE = "\ue000", "\ue001", "\ue002"
_MARK = re.compile(f"{_OPEN}([0-9]+){_NEXT}([^{_CLOSE}]*){_CLOSE}")
_TAG_AND_TEXT = re.compile(r"(<[^<>!?/][^<>]*>)(?:(?<!/>)[ \t\n]*+([^<]*[^< \t\n])[ \t\n]*</)?")
_ATTRIBUTE = re.compile(r"""\s([\w:.-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)')""")


class Form:
    """`fixed` names the attributes whose values mean something to the parser, and so belong to the form."""

    def __init__(self, sample: str, fixed: Collection[str]) -> None:
        self._literals: list[str] = []  # Around the values.
        self._quotes: list[str] = []  # Around each value, if it is an attribute's.
        at = 0
        for start, end, quote in _values_in(sample, fixed):
            self._literals.append(sample[at:start])
            self._quotes.append(quote)
            at = end
        self._literals.append(sample[at:])

    @property
    def is_usable(self) -> bool:
        return len(self._quotes) <= _MOST_VALUES and not re.search(f"[{_OPEN}-{_CLOSE}]|&#", "".join(self._literals))

    @property
    def pattern(self) -> str:
        """Its values are words with single spaces between, which no trimming changes."""
        words = [rf"(?:[^{NEVER_PLAIN}\s\x7f{quote}]|{ANY_ENTITY})+" for quote in self._quotes]
        return rf"\A{_interleaved(list(map(pl.escape_regex, self._literals)), [f'{w}(?: {w})*' for w in words])}\z"

    @property
    def marked(self) -> str:
        marks = [_NEXT.join([str(number), *self._spellings(number)]) for number in range(len(self._quotes))]
        return _interleaved(self._literals, [_OPEN + mark + _CLOSE for mark in marks])

    def _spellings(self, number: int) -> list[str]:
        return [*ENTITIES, *"'\"".replace(self._quotes[number], "")]

    def filler(self, texts: pl.Series) -> Callable[[str | None], pl.Series]:
        """From something made of the marked form, to the same made of each of these pieces."""
        values, rest = [], texts.str.slice(len(self._literals[0]))
        for literal in self._literals[1:]:
            end = rest.str.find(literal, literal=True)
            values.append(rest.str.slice(0, end))
            rest = rest.str.slice(end + len(literal))

        def respelled(number: int, spellings: list[str]) -> pl.Series:
            column = Column(values[number])
            for part in column.where(column.has("[&'\"]")):
                part.values = part.values.str.replace_many(self._spellings(number), spellings)
            return column.values

        def fill(made: str | None) -> pl.Series:
            if made is None or _OPEN not in made:
                return pl.repeat(made, len(texts), dtype=pl.String, eager=True)
            pieces = _MARK.split(made)
            parts = [pl.lit(pieces[0])] if pieces[0] else []
            for number, spellings, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
                parts += [pl.lit(respelled(int(number), spellings.split(_NEXT))), *([pl.lit(after)] if after else [])]
            return pl.select(pl.concat_str(parts) if parts[1:] else parts[0]).to_series()

        return fill


def _values_in(sample: str, fixed: Collection[str]) -> Iterator[tuple[int, int, str]]:
    for tag in _TAG_AND_TEXT.finditer(sample):
        for attribute in _ATTRIBUTE.finditer(sample, *tag.span(1)):
            start, end = attribute.span(attribute.lastindex or 0)
            if end > start and attribute[1] not in fixed and not attribute[1].startswith("xml"):
                yield start, end, sample[end]
        if tag[2]:
            yield *tag.span(2), ""


def _interleaved(literals: list[str], values: list[str]) -> str:
    return "".join(literal + value for literal, value in zip(literals, [*values, ""], strict=True))


class CommonForms(Generic[R]):
    """`parse` gets a marked form, and gives None if it cannot vouch for it. `rest` says which pieces are left."""

    def __init__(self, texts: pl.Series, parse: Callable[[str], R | None], fixed: Collection[str] = ()) -> None:
        self.found: list[tuple[pl.Series, R, Callable[[str | None], pl.Series]]] = []  # Positions, result, filler.
        self.rest = texts.is_not_null()
        untried, misses = self.rest.arg_true(), 0
        while len(untried) >= FEWEST and misses < _MOST_MISSES:
            sample = untried[len(untried) // 2]
            form = Form(texts[sample], fixed) if len(texts[sample]) <= _LONGEST_SAMPLE else None
            if not (form and form.is_usable):
                untried, misses = untried.filter(untried != sample), misses + 1
                continue
            fits = texts.gather(untried).str.contains(form.pattern)
            positions, untried = untried.filter(fits), untried.filter(~fits & (untried != sample))
            result = parse(form.marked) if len(positions) * 2 >= FEWEST else None
            if result is not None:
                self.found.append((positions, result, form.filler(texts.gather(positions))))
                self.rest.scatter(positions, False)
            misses += result is None or len(positions) * 20 < len(untried)
