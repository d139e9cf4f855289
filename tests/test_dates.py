from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import polars as pl
import pytest
from cleaning import NOW, cleaned
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from support import BASE, NS, schema

from sitemill import OptionError
from sitemill._clean.dates import newest

DAY, MOMENT = "2026-03-25", "2026-03-25T10:20:30"

READ = {
    DAY: [
        *(DAY, f" {DAY} ", f"'{DAY}", "2026-3-25", "2026/03/25", "2026.03.25", "20260325", "2026年3月25日", f"{DAY}Z"),
        *(f"{DAY}+01:00", "25.03.2026", "25.3.26", "25. 3. 2026", "25/03/2026", "3/25/2026", "03-25-2026"),
        *("25 March 2026", "March 25, 2026", "Mar. 25th, 2026", "25-Mar-26", "Wednesday, 25th of March 2026"),
    ],
    f"{MOMENT}Z": [
        *(f"{MOMENT}Z", f"{DAY} 10:20:30Z", f"{DAY}t10:20:30z", f"{DAY} 10:20:30 UTC", "20260325T102030Z"),
        *("Wed, 25 Mar 2026 10:20:30 GMT", "Wed Mar 25 10:20:30 UTC 2026", "March 25, 2026 at 10:20:30 AM UTC"),
        *("1774434030", "1774434030.25", "1774434030000", "1774434030000.0", "1774434030000000", "1774434030000000000"),
    ],
    f"{MOMENT}+01:00": [
        *(f"{MOMENT}+01:00", f"{MOMENT}+0100", f"{DAY} 10:20:30+01", f"{DAY} 10:20:30 +0100", "20260325T102030+0100"),
        *("25.03.2026 10:20:30 CET", "Wed Mar 25 2026 10:20:30 GMT+0100 (Central European Standard Time)"),
    ],
    f"{MOMENT}-05:00": ["25 Mar 26 10:20:30 EST", f"{DAY} 10:20:30-05"],
    f"{MOMENT}.123456+05:30": [f"{DAY} 10:20:30.123456+05:30", f"{MOMENT},123456+05:30"],
    f"{DAY}T10:20:00Z": [f"{DAY}T10:20Z", "20260325T1020Z"],
    f"{DAY}T00:05:00Z": ["3/25/2026 12:05 am GMT"],
    f"{DAY}T13:05:00Z": ["3/25/2026 1:05 PM GMT"],
    "2024-02-29": ["2024-02-29"],
    "2024-02-29T10:20:30Z": ["2024-02-29 10:20:30Z"],
    "2026-04-04": ["04/04/2026"],
    "1965-05-01": ["1965-05-01"],
    "2026-06-02T12:00:00Z": ["2026-06-02T12:00:00Z"],
    "2026-06-03T02:00:00+14:00": ["2026-06-03T02:00:00+14:00"],
    None: [None, "", " ", "NULL", "NaT", "n/a", "\\N"],
}
DROPPED = {
    "lastmod-invalid": [
        *(
            "2026-02-30",
            "2025-02-29",
            "2026-13-01",
            "31/31/2026",
            "2026",
            "2026-03",
            "March 2026",
            "yesterday",
            "46106",
        ),
        *(f"{DAY}T25:00:00Z", f"{DAY}T10:61:00Z", f"{MOMENT}+15:00", f"{MOMENT} and more", "٢٠٢٦-٠٣-٢٥", f"{DAY}<"),
    ],
    "lastmod-placeholder": ["0000-00-00", "0000-00-00 00:00:00", "0001-01-01T00:00:00Z", "1970-01-01", "0", "1.1.1970"],
    "lastmod-future": ["2026-06-03", "2026-06-02T12:00:01Z", "2026-06-02T07:00:01-05:00", "9999-12-31T23:59:59-12:00"],
    "lastmod-ambiguous": ["03/04/2026", "3-4-2026 10:20:30 GMT"],
}


def lastmods(*texts, **options):
    return cleaned("lastmod", list(texts), **options)


@pytest.mark.parametrize(("text", "right"), [(text, right) for right in READ for text in READ[right]])
def test_a_date_that_is_read(text, right):
    assert lastmods(text) == ([right], {})


@pytest.mark.parametrize(("text", "rule"), [(text, rule) for rule in DROPPED for text in DROPPED[rule]])
def test_a_date_that_is_dropped(text, rule):
    assert lastmods(text) == ([None], {rule: 1})


def test_dates_together():
    right = [(text, right) for right in READ for text in READ[right]]
    right += [(text, None) for texts in DROPPED.values() for text in texts]
    counts = {rule: 2 * len(texts) for rule, texts in DROPPED.items()}
    assert lastmods(*[text for text, _ in right] * 2) == ([value for _, value in right] * 2, counts)


@pytest.mark.parametrize("text", [MOMENT, f"{DAY} 10:20:30", "25.03.2026 10:20:30", "20260325102030", f"{MOMENT} IST"])
def test_a_time_with_no_zone_is_cut_unless_one_is_named(text):
    assert lastmods(text) == ([DAY], {"lastmod-no-zone": 1})


def test_a_named_zone_minds_summer_time():
    skipped, twice = "2026-03-29 02:30:00", "2025-10-26 02:30:00"
    assert lastmods(MOMENT, "202604011020", DAY, f"{MOMENT}Z", skipped, twice, timezone="Europe/Berlin") == (
        [f"{MOMENT}+01:00", "2026-04-01T10:20:00+02:00", DAY, f"{MOMENT}Z", "2026-03-29", "2025-10-26"],
        {"lastmod-no-zone": 2},
    )


@pytest.mark.parametrize(
    ("column", "date_format", "first"),
    [
        (["03/04/2026", "25/03/2026"], None, "2026-04-03"),
        (["03/04/2026", "03/25/2026"], None, "2026-03-04"),
        (["03/04/2026", "03/25/2026", "25/03/2026"], None, None),
        (["03.04.2026"], None, "2026-04-03"),
        (["03.04.2026", "03.25.2026"], None, "2026-03-04"),
        (["03/04/2026"], "day-first", "2026-04-03"),
        (["03/04/2026"], "month-first", "2026-03-04"),
        (["25/03/2026"], "month-first", None),
        (["26/04/03"], "%y/%m/%d", "2026-04-03"),
        (["2026-03-04"], "%Y-%d-%m", "2026-04-03"),
        (["2026-03-04"], "%d/%m/%Y", "2026-03-04"),
        (["03|04|2026 10:20"], "%d|%m|%Y %H:%M", "2026-04-03"),
        (["03|04|2026 10:20 +0200"], "%d|%m|%Y %H:%M %z", "2026-04-03T10:20:00+02:00"),
    ],
)
def test_day_or_month_first(column, date_format, first):
    assert lastmods(*column, date_format=date_format).values[0] == first


@pytest.mark.parametrize("options", [{"timezone": "Berlin"}, {"date_format": "dd/mm/yyyy"}, {"date_format": "%Y-%m"}])
def test_a_bad_option_is_refused(options):
    with pytest.raises(OptionError, match=r"--timezone|--date-format"):
        lastmods(DAY, **options)


@pytest.mark.parametrize(
    ("name", "right", "bad"),
    [
        ("changefreq", {"daily": "daily", " Weekly ": "weekly", "": None}, ["often", "daily weekly"]),
        (
            "priority",
            {"1": "1", ".5": ".5", "0,8": "0.8", "1e-05": "0.00001", "0.30000000000000004": "0.3", " ": None},
            ["high", "1.1", "-0.1", "NaN", "inf", "50%"],
        ),
    ],
)
def test_a_bad_hint_costs_only_itself(name, right, bad):
    assert cleaned(name, [*right, *bad]) == ([*right.values()] + [None] * len(bad), {f"{name}-invalid": len(bad)})


zones = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
moments = st.datetimes(datetime(1974, 1, 1), NOW.replace(tzinfo=None), timezones=zones)
moments = st.lists(moments.map(lambda moment: moment.replace(microsecond=0)), min_size=1)


@given(moments)
def test_a_time_keeps_its_instant(moments):
    spellings = (str, datetime.isoformat, format_datetime, lambda moment: str(int(moment.timestamp())))
    values = lastmods(*(spell(moment) for spell in spellings for moment in moments)).values
    assert [datetime.fromisoformat(value) for value in values] == moments * len(spellings)
    assert datetime.fromisoformat(newest(pl.Series(values))).astimezone(UTC) == max(moments)


pieces = st.sampled_from([*"-/.:T Z+,0", "2026", "1970", "03", "25", "31", "60", "24", "Mar", "pm", DAY, MOMENT, "٣"])


@given(st.lists(st.lists(pieces | st.text(max_size=2), max_size=8).map("".join), min_size=20), st.booleans())
def test_any_text_yields_a_valid_date_or_none(texts, zoned):
    values = [value for value in lastmods(*texts, DAY, timezone="Asia/Kolkata" if zoned else None).values if value]
    entries = "".join(f"<url><loc>{BASE}</loc><lastmod>{value}</lastmod></url>" for value in values)
    schema().assertValid(etree.fromstring(f'<urlset xmlns="{NS}">{entries}</urlset>'))
    assert lastmods(*values) == (values, {})
