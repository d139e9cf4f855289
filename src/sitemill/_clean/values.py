"""Change frequency, priority, and the kinds of value that extensions hold."""

import polars as pl

from .column import VALUE, Column, each, mapped

CHANGE_FREQUENCIES = "always|hourly|daily|weekly|monthly|yearly|never"
FORBIDDEN_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x{fffe}\x{ffff}]"

_YES_NO = {"yes": "yes", "true": "yes", "1": "yes", "y": "yes", "t": "yes"} | dict.fromkeys(
    ("no", "false", "0", "n", "f"), "no"
)


def trimmed(raw: pl.Series) -> pl.Series:
    """Without padding, and null where nothing is left."""
    return each(raw.str.strip_chars(), pl.when(VALUE != "").then(VALUE))


def clean_text(raw: pl.Series) -> Column:
    return Column(trimmed(raw.str.replace_all(FORBIDDEN_IN_XML, " ")))


def clean_code(raw: pl.Series, pattern: str, case: str, rule: str) -> Column:
    column = Column(raw)
    for odd in column.where(~column.has(f"^(?:{pattern})$")):
        for part in odd.distinct():
            text = trimmed(part.values)
            if case:  # Lists of codes are often written with commas.
                text = text.str.replace_all(r"[\s,]+", " ").str.replace_all("_", "-")
                text = text.str.to_lowercase() if case == "lower" else text.str.to_uppercase()
            part.values = text
            part.reject(rule, ~part.has(f"^(?:{pattern})$"))
            part.note("value-format")
    return column


def clean_yes_no(raw: pl.Series, rule: str) -> Column:
    column = Column(trimmed(raw))
    answers = mapped(column.values, lambda text: _YES_NO.get(text.lower()))
    column.reject(rule, answers.is_null())
    column.note("value-format", ~column.has("^(?:yes|Yes|YES|no|No|NO)$"))
    column.values = answers
    return column


def clean_number(raw: pl.Series, least: float, most: float, rule: str, whole: bool = False) -> Column:
    """A number in the XSD's form stays as it was written."""
    column = Column(raw)
    for part in column.distinct():
        part.values = trimmed(part.values)
        numbers = part.values.str.replace(r"^([0-9]+),([0-9]{1,2})$", "${1}.${2}").cast(pl.Float64, strict=False)
        allowed = numbers.is_between(least, most or 1e17) & ((numbers == numbers.floor()) | (not whole))
        part.reject(rule, ~allowed.fill_null(False))
        odd = ~part.has(r"^\+?[0-9]{1,17}$" if whole else r"^\+?(?:[0-9](?:\.[0-9]{0,15})?|\.[0-9]{1,15})$")
        part.note("value-format", ~part.has(r"^[+-]?[0-9]+$" if whole else r"^[+-]?[0-9]*\.?[0-9]*$"))
        for respelled in part.where(odd):
            respelled.values = pl.Series([_decimal(number, whole) for number in numbers.filter(odd).to_list()])
    return column


def _decimal(number: float, whole: bool) -> str:
    if whole:
        return str(int(number))
    text = f"{abs(number):.10f}".rstrip("0")
    return text + "0" if text.endswith(".") else text
