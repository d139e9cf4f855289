"""Dates as people and programs write them, made W3C Datetime. None is ever invented."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import polars as pl

from .._model.errors import OptionError
from .._model.options import Options
from .column import VALUE, Column, each, mapped

# Marks that are not rules. The first two are evidence about a column; the others wait for that evidence.
DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
AMBIGUOUS, DOTTED = "lastmod-ambiguous", "dotted"

_MONTH_AND_DAY = r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,9})?"
_OFFSET = r"(?:Z|[+-](?:(?:0[0-9]|1[0-3]):[0-5][0-9]|14:00))"
_LEAP_DAY = "20(?:[02468][048]|[13579][26])-02-29"
_SURE_DAY = rf"(?:(?:19[7-9][1-9]|19[89]0|2[0-9]{{3}})-{_MONTH_AND_DAY}|{_LEAP_DAY})"
_READY = rf"^{_SURE_DAY}(?:T{_CLOCK}{_OFFSET})?$"
_W3C = rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:T{_CLOCK}{_OFFSET}?)?$"
_DATABASE = rf"^{_SURE_DAY}[T ]{_CLOCK}(?:{_OFFSET}|[+-](?:0[0-9]|1[0-4]))?$"
_UNIX_TIME = r"^(?:[0-9]{9,10}|[0-9]{12,13}|[0-9]{16}|[0-9]{19})(?:\.[0-9]+)?$"
_COMPACT = r"^([0-9]{8}T|(?:19|20)[0-9]{2}[01][0-9][0-3][0-9])([0-9]{2})([0-9]{2})([0-9]{2})?([Z+-].*)?$"
_WITH_TIME = (
    r"(?i)^(?<day>.*?[0-9.])(?:T|,? +(?:at +)?)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]{1,9})[0-9]*)?)? *(?<half>[ap]\.?m\.?)? *(?<zone>.*)$"
)
_YEAR_FIRST = (
    r"([0-9]{4})(?:[-/.年] ?([0-9]{1,2})[-/.月] ?([0-9]{1,2})[.日]?(?:z|[+-][0-9]{2}:[0-9]{2})?|([0-9]{2})([0-9]{2}))"
)
_NO_VALUE = ["", "null", "none", "nan", "nat", "n/a", "na", "#n/a", "-", "\\n"]
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_ZONES = {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "cet": 1, "cest": 2}


class DateReader:
    def __init__(self, options: Options, now: datetime) -> None:
        self.order = options.date_format if options.date_format in (DAY_FIRST, MONTH_FIRST) else None
        self._format = None if self.order else options.date_format
        self._zone = options.timezone
        self._latest = now + timedelta(hours=24)
        if self._format:
            if not (re.search("%[Yycx]", self._format) and re.search("%[djcx]", self._format)):
                raise OptionError('--date-format is day-first, month-first, or a format such as "%d/%m/%Y"')
            if shape := re.search("%[dm]", self._format) if not self._format.startswith("%Y") else None:
                self.order = DAY_FIRST if shape[0] == "%d" else MONTH_FIRST
        if self._zone:
            try:
                pl.Series([now]).dt.convert_time_zone(self._zone)
            except pl.exceptions.PolarsError:
                raise OptionError(f'--timezone takes a name such as Europe/Berlin or UTC, not "{self._zone}"') from None

    def lastmods(self, raw: pl.Series, order: str | None = None) -> Column:
        column = self.dates(raw, order)
        # Comparing text picks out the few that could be too late in some zone.
        for part in column.where(column.values >= str(self._latest.date() - timedelta(days=1))):
            part.reject("lastmod-future", instants(part.values) > self._latest)
        return column

    def dates(self, raw: pl.Series, order: str | None = None) -> Column:
        column = Column(raw)
        if "%Y-%d" in (self._format or ""):  # What looks ready is not.
            column.values = self._by_format(raw.str.strip_chars())
        for odd in column.where(~column.has(_READY)):
            usual = odd.has(_DATABASE)
            for part in odd.where(usual):
                self._from_database(part)
            for unusual in odd.where(~usual):
                for part in unusual.distinct():
                    self._respell(part, order or self.order)
        return column

    def _from_database(self, column: Column) -> None:
        hours_only = column.has("[+-][0-9]{2}$")
        column.note("lastmod-format", column.has_text(" ") | hours_only)
        column.values = column.values.str.replace(" ", "T", literal=True)
        for part in column.where(hours_only):
            part.values += ":00"
        self._settle_zone(column)

    def _respell(self, column: Column, order: str | None) -> None:
        column.values = column.values.str.strip_chars()
        respelled = ~column.has(_W3C.replace("{1,9}", "+"))
        column.values = column.values.str.strip_chars_start("'")
        for blank in column.where(column.values.str.to_lowercase().is_in(_NO_VALUE)):
            blank.values = blank.values.clear(len(blank.values))
        if self._format:
            column.values = self._by_format(column.values)
        for part in column.where(column.has(_COMPACT)):
            part.replace(_COMPACT, "${1}T${2}:${3}:${4}${5}")
            part.replace(r"T+([0-9]{2}:[0-9]{2})(?:(:[0-9]{2})|:)", "T${1}${2}")
        for part in column.where(column.has(_UNIX_TIME)):
            _from_unix_time(part)
        for part in column.where(~column.has(_W3C)):
            _from_parts(part, order)
        for part in column.where(~column.has(_READY)):
            self._validate(part)
        column.note("lastmod-format", respelled)

    def _by_format(self, texts: pl.Series) -> pl.Series:
        """What does not fit the format stays as it is."""
        form = self._format or ""

        def read(text: str) -> str:
            try:
                moment = datetime.strptime(text, form)
            except (ValueError, re.error):
                return text
            return moment.isoformat() if re.search("%[HIXc]", form) else moment.date().isoformat()

        # Times are too many for Python, and Polars reads these directives alike.
        if "%H:%M" in form and "%m" in form and not re.search("%(?:[^YmdHMS]|$)", form):
            moments = texts.str.to_datetime(form, time_unit="us", strict=False)
            return timestamp_text(moments).zip_with(moments.dt.year().ge(1000).fill_null(False), texts)
        return mapped(texts, read)

    def _validate(self, column: Column) -> None:
        column.reject(
            "lastmod-placeholder", column.has(r"^(?:000[01]-|1970-01-01|1969-12-31|1899-12-3|(?:1900|1753|1601)-01-01)")
        )
        day = column.values.str.head(10).str.to_date("%Y-%m-%d", strict=False)
        column.reject("lastmod-invalid", day.is_null() | (day.dt.year() < 1000) | ~column.has(_W3C))
        self._settle_zone(column)

    def _settle_zone(self, column: Column) -> None:
        for naive in column.where(column.has("T[0-9:.]*$")):
            zoned = naive.values.clear(len(naive.values))
            if self._zone:  # A time that the clocks skipped or showed twice has no one instant.
                local = naive.values.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
                zoned = timestamp_text(local.dt.replace_time_zone(self._zone, ambiguous="null", non_existent="null"))
            naive.note("lastmod-no-zone", zoned.is_null())
            naive.values = zoned.fill_null(naive.values.str.head(10))


def timestamp_text(moments: pl.Series) -> pl.Series:
    zoned = isinstance(moments.dtype, pl.Datetime) and moments.dtype.time_zone
    return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if zoned else ""))


def _from_unix_time(column: Column) -> None:
    seconds = each(column.values, VALUE.str.split_exact(".", 0).struct[0].cast(pl.Int64, strict=False))
    for _ in range(3):  # Milliseconds, microseconds, nanoseconds.
        seconds = seconds.zip_with(seconds < 10**10, seconds // 1000)
    text = (seconds * 1000).cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%SZ")
    column.values = text.fill_null(column.values)


def _from_parts(column: Column, order: str | None) -> None:
    """Few days and zones are different, however many times are, so Python reads those and Polars the clock."""
    text = column.values.str.replace_all(r"\s+", " ")
    text = text.str.replace(r"^(.* )([0-9]{2}:[0-9]{2}:[0-9]{2}(?: [A-Z+0-9-]{3,5})?) ([0-9]{4})$", "${1}${3} ${2}")
    parts = text.str.extract_groups(_WITH_TIME).struct.unnest()
    verdicts = mapped(parts["day"].fill_null(text), lambda day: _read_day(day, order)).str.split_exact(" ", 1).struct
    for evidence in (DAY_FIRST, MONTH_FIRST):
        column.note(evidence, verdicts[1] == evidence)
    for waiting in (AMBIGUOUS, DOTTED):
        column.reject(waiting, verdicts[0] == waiting)

    hour = pl.col("hour").cast(pl.Int32)
    afternoon = pl.col("half").str.contains("(?i)p").cast(pl.Int32) * 12
    time = pl.concat_str(
        pl.lit("T"),
        pl.coalesce(hour % 12 + afternoon, hour).cast(pl.String).str.zfill(2),
        ":" + pl.col("minute"),
        ":" + pl.col("second").fill_null("00"),
        ("." + pl.col("fraction")).fill_null(""),
        pl.col("zone"),
    )
    times = parts.with_columns(zone=mapped(parts["zone"], _read_zone)).select(time.fill_null("")).to_series()
    column.values = (verdicts[0] + times).zip_with(column.values.is_not_null(), column.values)


def _read_zone(text: str) -> str:
    """An offset; empty if the zone is absent or a name that means several; else something invalid."""
    text = re.sub(r" ?[(\[].*[)\]]$", "", text).lower()
    if text in ("z", "ut", "utc", "gmt"):
        return "Z"
    if text in _ZONES:
        return f"{_ZONES[text]:+03}:00"
    if offset := re.fullmatch(r"(?:utc|gmt)?([+-])([0-9]{1,2}):?([0-9]{2})?(?: [a-z]{3,4})?", text):
        return f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}"
    return "" if re.fullmatch("[a-z]{0,5}", text) else "?"


@lru_cache(maxsize=65_536)
def _read_day(text: str, order: str | None) -> str:
    """YYYY-MM-DD, followed by any evidence that it gives; or a mark; or something invalid."""
    text = text.lower()
    if text in ("0", "0.0", "-1", "00/00/0000", "00.00.0000"):
        return "0000-00-00"
    if found := re.fullmatch(_YEAR_FIRST, text):
        return _iso(found[1], found[2] or found[4], found[3] or found[5])
    if found := re.fullmatch(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4}|(?<!-)[0-9]{2})", text):
        first, separator, second, year = found.groups()
        shown = DAY_FIRST if int(first) > 12 >= int(second) else MONTH_FIRST if int(second) > 12 >= int(first) else None
        if not (order or shown) and int(first) != int(second) and 0 < int(first) <= 12 and int(second):
            return DOTTED if separator == "." else AMBIGUOUS
        day = _iso(year, first, second) if (order or shown) == MONTH_FIRST else _iso(year, second, first)
        return f"{day} {shown}" if shown else day
    text = re.sub(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=[0-9])(?:st|nd|rd|th)\b|\bof ", "", text)
    words = re.findall(r"[a-z]+|[0-9]+", text)
    numbers = [word for word in words if word.isdigit()]
    months = [n for word in words for n, name in enumerate(_MONTHS, 1) if len(word) > 2 and name.startswith(word)]
    if len(words) == 3 and len(numbers) == 2 and months:
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        return _iso(year, str(months[0]), day)
    return "?"


def _iso(year: str, month: str, day: str) -> str:
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    return f"{year}-{month:0>2}-{day:0>2}"


def instants(cleaned: pl.Series) -> pl.Series:
    """Cleaned dates as moments. A bare date counts as its midnight in UTC."""
    text = pl.when(VALUE.str.len_bytes() == 10).then(VALUE + "T00:00:00Z").otherwise(VALUE)
    return each(cleaned, text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False))


def instant(cleaned: str) -> datetime:
    moment = datetime.fromisoformat(cleaned)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def newest(cleaned: pl.Series) -> str | None:
    last = cleaned.max()
    if not isinstance(last, str):
        return None
    # Zones differ by under two days, so only these can be later than the greatest text.
    close = cleaned.filter(cleaned >= str(date.fromisoformat(last[:10]) - timedelta(days=2))).unique()
    if len(close) > 500:
        moments = instants(close)
        close = close.filter(moments == moments.max())
    return str(max(close.to_list(), key=lambda text: (instant(text), text)))
