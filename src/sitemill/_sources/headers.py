"""Finding a table's header, or doing without one, from its first rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._clean.values import CHANGE_FREQUENCIES
from .._model.options import Options
from .layout import address_columns
from .names import simple

Rows = Sequence[Sequence[str]]

ADDRESS = re.compile(r"(?i)\s*(?:https?://|/)")
_HEADER_WITHIN = 20
_MOST_COLUMNS = 1_000  # Of a table with no header.
_LOOKS = {
    "loc": ADDRESS,
    "lastmod": re.compile(
        r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b"
        r"|(?:\w+,? )?\w+\.?[ -]\w+,?[ -]\d{4}\b|1\d{9}(?:\d{3})?$"
    ),
    "changefreq": re.compile(f"(?i)(?:{CHANGE_FREQUENCIES})$"),
    "priority": re.compile(r"(?:0[.,]\d+|1[.,]0+|[01])$"),
}


class Header(NamedTuple):
    names: list[str]
    rows: int  # How many rows it and any title take up.


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith("#") and not any(map(ADDRESS.match, row))


def named_header(rows: Rows, options: Options) -> Header | None:
    """The first row that names an address column, unless addresses come before it."""
    wanted = address_columns(options)
    for number, row in enumerate(rows[:_HEADER_WITHIN], 1):
        if row and ADDRESS.match(row[0]):
            break
        has_rows_width = len(row) > 1 or not any(
            len(later) > 1 and wanted & set(map(simple, later)) for later in rows[number : number + 3]
        )
        if (
            wanted & set(map(simple, row))
            and has_rows_width
            and not any(map(ADDRESS.match, row))
            and not row[0].startswith("# ")
        ):
            return Header(distinct(row), number)
    return None


def distinct(names: Sequence[str]) -> list[str]:
    seen: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        seen[name.strip() if name.strip() and name.strip() not in seen else f"column {number}"] = None
    return list(seen)


def guessed_header(rows: Rows, options: Options) -> Header | None:
    """Columns named by what they hold, or else by their number. None if no column holds addresses."""
    rows = [row for row in rows if any(row) and not is_comment(row)]
    width = max(map(len, rows), default=0)
    if width > _MOST_COLUMNS:
        return None
    usual = max(range(width + 1), key=[len(row) for row in rows].count)
    names = [str(number) for number in range(1, width + 1)]
    if (options.loc_column or "").isdecimal() or re.search(r"\{\+?\d+\}", options.template or ""):
        return Header(names, 0)
    for number in range(width):
        cells = [row[number].strip() for row in rows if number < len(row) and row[number].strip()]
        for field, looks in _LOOKS.items():
            fitting = [cell for cell in cells if looks.match(cell)]
            only_flags = field == "priority" and all(len(cell) == 1 for cell in fitting)
            if len(fitting) * 2 >= len(cells) > 0 and not only_flags and field not in names:
                names[number] = field
                break
        else:
            names[number] = names[number] if cells else f"empty {number}"
    while len(names) > usual and names[-1].isdecimal():  # Only a few rows are that wide: they are malformed.
        names.pop()
    return Header(names, 0) if "loc" in names else None
