"""Pages from Python: iterables and data frames."""

from collections import namedtuple
from datetime import UTC, date, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reading import A, B, C, D, dated, locs
from support import BASE

import sitemill
from sitemill import Alternate, Image, OptionError, Page

DAY = date(2026, 3, 1)
COLUMNS = {"URL": [A, B], "updated_at": [DAY, None]}


def test_kinds_of_record_may_be_mixed():
    row = namedtuple("Row", "url lastmod")
    records = [A, {"url": B, "lastmod": DAY}, Page(C, "2026-03-01"), (D, DAY), row(A, DAY)]
    assert dated(iter(records)) == [(A, None), *((loc, "2026-03-01") for loc in (B, C, D, A))]


def test_times_keep_their_offset_or_their_lack_of_one():
    zones = (None, UTC, timezone(timedelta(hours=5, minutes=30)))
    pages = [Page(A, datetime(2026, 3, 1, 10, 20, tzinfo=zone)) for zone in zones]
    assert [lastmod for _, lastmod in dated(pages)] == [page.lastmod.isoformat() for page in pages]


def test_generator_may_reuse_one_dict():
    def pages():
        record = {}
        for record["loc"] in (A, B, C):
            yield record

    assert locs(pages()) == [A, B, C]


def test_extensions_may_be_given_briefly():
    [page] = sitemill.read([{"loc": A, "images": B, "alternates": {"de": C, "x-default": A}}])
    assert page == Page(A, images=[Image(B)], alternates=[Alternate(C, "de"), Alternate(A, "x-default")])


@pytest.mark.parametrize("ids", [[7, 8], [7.0, 8.0], [7, "8"], ["7", 8.0], [7, 10**40]])
def test_numbers_fill_a_template_as_whole_numbers(ids):
    assert locs([{"id": each} for each in ids], template="/{id}") == [f"/{int(each)}" for each in ids]


def test_odd_values_cost_only_their_row():
    entries = sitemill.read([A, None, "/\ud800", {"loc": float("nan")}, B])
    assert ([page.loc for page in entries], entries.report.skipped) == ([A, B], 3)


def test_exception_from_the_source_passes_through():
    def pages():
        yield A
        raise ConnectionError("lost")

    with pytest.raises(ConnectionError, match="lost"):
        locs(pages())


@pytest.mark.parametrize("source", [7, None, {"loc": A}])
def test_what_is_no_source_is_refused(source):
    with pytest.raises(OptionError, match="a source is a path"):
        locs(source)


@pytest.mark.parametrize(
    "make",
    [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table, pa.record_batch, lambda c: pa.table(c).to_reader(1)],
    ids=["polars", "lazy", "pandas", "arrow", "arrow batch", "arrow stream"],
)
def test_data_frames(make):
    assert dated(make(COLUMNS)) == [(A, "2026-03-01"), (B, None)]


@pytest.mark.parametrize("make", [pl.Series, pd.Series, pd.Index, pa.array, lambda c: pa.chunked_array([c]), set])
def test_single_columns(make):
    assert sorted(locs(make([A, B]))) == [A, B]


@pytest.mark.parametrize("make", [lambda frame: frame, pl.from_pandas], ids=["pandas", "polars"])
def test_typed_columns_with_gaps(make):
    times = pd.to_datetime(["2026-03-01 10:20", None]).tz_localize("Europe/Berlin")
    frame = make(pd.DataFrame({"id": [7.0, 8.0], "lastmod": times, "priority": [1.0, None]}))
    first, second = sitemill.read(frame, template="/p/{id}")
    assert (first.loc, datetime.fromisoformat(first.lastmod), first.priority) == ("/p/7", times[0], "1.0")
    assert second == Page("/p/8")


def test_a_field_that_only_some_pages_have_stays_with_its_page():
    def page(number):
        if number % 1700 == 600:
            return Page(f"{BASE}/{number}", priority="0.5", images=[f"{BASE}/{number}.png"])
        return {"loc": f"{BASE}/{number}"} if number % 900 == 1 else Page(f"{BASE}/{number}")

    read = list(sitemill.read(map(page, range(6000))))
    assert [each.loc for each in read] == [f"{BASE}/{number}" for number in range(6000)]
    marked = [
        (number, each.priority, each.images[0].loc) for number, each in enumerate(read) if each.priority or each.images
    ]
    assert marked == [(number, "0.5", f"{BASE}/{number}.png") for number in (600, 2300, 4000, 5700)]
