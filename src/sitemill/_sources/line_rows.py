"""What one line of text may say: `URL`, `URL | date`, `URL<tab>date`, or `# a comment`."""

import polars as pl

from .._clean.values import CHANGE_FREQUENCIES, trimmed
from .._model.extensions import CORE_FIELDS

_TEXT = pl.col("text")
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]{5,}(?:Z| ?[+-][0-9:]{2,5})?)?"


def line_rows(lines: pl.DataFrame) -> pl.DataFrame:
    """Rows from `text`; other columns stay. Blank lines and comments give none."""
    if not lines["text"].str.contains(r'[\s|"]').any():
        return lines.filter((_TEXT != "") & ~_TEXT.str.starts_with("#")).rename({"text": "loc"})
    lines = lines.with_columns(_TEXT.str.strip_chars().str.strip_chars_start("\ufeff"))
    lines = lines.filter((_TEXT != "") & ~_TEXT.str.starts_with("#"))
    if lines["text"].str.contains(r" https?://").any():  # Line breaks were lost on the way through a clipboard.
        lines = lines.with_columns(_TEXT.str.replace_all(r"[,;]? +(https?://)", "\n${1}").str.split("\n")).explode(
            "text"
        )
    text = lines["text"].str.replace_many([" | ", " |", "| "], ["\t"] * 3, leftmost=True)
    if text.str.contains("|", literal=True).any():  # As a spreadsheet saves it: cells in quotes, or a bar at the end.
        quoted = text.str.contains(r'^".*"\|".*"$')
        if quoted.any():
            text = text.str.strip_chars('"').str.replace_all('"|"', "\t", literal=True).zip_with(quoted, text)
        if (tabbed := text.str.contains(r"\t.*\|")).any():
            text = text.str.replace_all(r"\|([^\t|]*)$", "\t${1}").zip_with(tabbed, text)
    unmarked = ~text.str.contains("\t", literal=True) & text.str.contains(r"[ |][0-9]{4}-")
    if unmarked.any():  # A bar or a space alone may be part of an address, so a date must follow.
        pair = text.str.contains(rf"^[^\s|]+[ |]{_DATE}$")  # The usual case needs no captures, which are slow.
        text, unmarked = text.str.replace("[ |]", "\t").zip_with(pair, text), unmarked & ~pair
    if unmarked.any():
        spaced = rf"^(\S+)(?: +|\|)({_DATE})(?: +({CHANGE_FREQUENCIES}))?(?: +([01](?:\.[0-9]+)?))?$"
        text = text.str.replace(spaced, "${1}\t${2}\t${3}\t${4}").zip_with(unmarked, text)
    cells = text.str.splitn("\t", len(CORE_FIELDS)).struct.rename_fields(CORE_FIELDS).struct.unnest()
    loc = cells["loc"].str.strip_chars()
    if loc.str.starts_with('"').any():
        loc = loc.str.replace(r'^"(.*)",?$', "${1}").str.replace_all('""', '"', literal=True)
    others = [trimmed(cells[name]) for name in CORE_FIELDS[1:] if cells[name].null_count() < cells.height]
    return lines.drop("text").hstack([loc, *others])
