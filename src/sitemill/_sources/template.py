"""Addresses made from columns: "{slug}" is encoded as one value, and "{+path}" goes in as it is (RFC 6570)."""

import re
import string
from collections.abc import Callable
from urllib.parse import quote

import polars as pl

from .._clean.values import trimmed
from .._model.errors import OptionError

_RESERVED = [character for character in string.punctuation if character not in "-._~"]


class Template:
    def __init__(self, text: str) -> None:
        self._pieces = re.split(r"\{([^{}]+)\}", text)
        if len(self._pieces) == 1 or re.search("[{}]", "".join(self._pieces[::2])):
            raise OptionError(f'--template must name a column in braces, as in "/products/{{slug}}", not "{text}"')
        if not re.match(r"(?i)/|https?://|\{\+", text):
            raise OptionError(f'--template must start with "/" or be a full URL, not "{text}"')
        self.columns = [piece.removeprefix("+") for piece in self._pieces[1::2]]

    def fill(self, column: Callable[[str], pl.Series]) -> pl.DataFrame:
        """`loc`, and `detail` with the name of a column whose value is missing."""
        parts, lacking = [pl.lit(self._pieces[0])], []
        for name, before, after in zip(self._pieces[1::2], self._pieces[::2], self._pieces[2::2], strict=False):
            value = pl.lit(trimmed(column(name.removeprefix("+"))))
            lacking.append(pl.when(value.is_null() | (value == ".") | (value == "..")).then(pl.lit(name)))
            if not name.startswith("+"):
                value = value.str.replace_many(_RESERVED, [quote(character, safe="") for character in _RESERVED])
            elif before.endswith("/"):
                value = value.str.strip_chars_start("/")
            parts += [value, pl.lit(after)]
        return pl.select(loc=pl.concat_str(parts, ignore_nulls=True), detail=pl.coalesce(lacking))
