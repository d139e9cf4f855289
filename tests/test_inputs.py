"""Lists of pages as people save them."""

import gzip
import io
import json
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from reading import A, B, C, Trickle, dated, locs, rules
from support import BASE

import sitemill
from sitemill import Alternate, Image, News, OptionError, Page, SourceError, Video

DAY = "2026-03-01"
CLEAN = [(A + "é", DAY), (B + "?x=1,2;3", None)]
E, Q = (loc for loc, _ in CLEAN)
RECORDS = [{"url": E, "lastmod": DAY}, {"url": Q}]

TEXTS = {
    "lines": f"# pages\n\n{E} | {DAY}\n  {Q}  ",
    "tabs": f"{E}\t{DAY}\n{Q}\n",
    "bar alone": f"{E}|{DAY}\n{Q}\n",
    "space": f"{E} {DAY}\n{Q}\n",
    "csv": f'loc,lastmod\n{E},{DAY}\n"{Q}",\n',
    "short row": f'loc,lastmod\n{E},{DAY}\n"{Q}"\n',
    "all quoted": f'"URL","Last Modified"\n"{E}","{DAY}"\n"{Q}",""\n',
    "padded": f'url, updated_at\n{E}, {DAY}\n "{Q}",\n',
    "semicolons": f'id;Address;modified\n1;{E};{DAY}\n2;"{Q}";\n',
    "sep line": f'sep=;\nurl;lastmod\n{E};{DAY}\n"{Q}";\n',
    "tsv": f"lastmod\tpath\n{DAY}\t{E}\n\t{Q}\n",
    "no header": f'{E},{DAY}\n"{Q}",\n',
    "no header, address second": f'7,{E},{DAY}\n8,"{Q}",\n',
    "title and blank rows": f'All pages,\n,\nloc,lastmod\n\n{E},{DAY}\n,\n"{Q}",\n\n',
    "cell with line breaks": f'loc,note,lastmod\n{E},"a\n/no,""b""\n",{DAY}\n"{Q}",5" disk,\n',
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json and plain lines": f"{json.dumps(RECORDS[0])}\n{Q}\n",
    "json array": json.dumps(RECORDS),
    "indented json": json.dumps([RECORDS[0], Q], indent=2),
    "fenced json": f"// pages\n```json\n{json.dumps(RECORDS)}\n```\n",
    "json under one key": json.dumps({"count": 2, "pages": RECORDS}),
    "indented json under one key": json.dumps({"urls": RECORDS}, indent=2),
}
SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "trickled": lambda text: Trickle(text.replace("\n", "\r\n").encode(), 3),
    "text stream": io.StringIO,
}


def tidy(source, **options):
    return [(loc, (lastmod or "").strip() or None) for loc, lastmod in dated(source, **options)]


@pytest.mark.parametrize("name", TEXTS)
def test_every_way_of_saving_gives_the_clean_result(name):
    assert {way: tidy(save(TEXTS[name])) for way, save in SAVED.items()} == dict.fromkeys(SAVED, CLEAN)


def test_other_encodings_are_named_and_never_guessed():
    data = TEXTS["csv"].encode("cp1252")
    assert dated(data, encoding="windows-1252") == CLEAN
    assert rules(sitemill.read(data).report) == {"loc-bad-encoding": 1}
    for name in ("klingon", "hex"):
        with pytest.raises(OptionError, match="not a known text encoding"):
            locs(data, encoding=name)


@pytest.mark.parametrize("header", ["", "url\n"])
def test_separators_inside_addresses_stay(header):
    written = [A + "?ids=1,2", B + ";v=1", C + "|x", A + "/green tea"]
    assert locs((header + "\n".join(written)).encode()) == written


def test_line_of_countless_commas_is_no_table():
    assert locs(b"/a" + b"," * 60_000) == ["/a" + "," * 60_000]


def test_ambiguous_commas_get_a_message(tmp_path):
    (tmp_path / "pages.csv").write_text(f"{A},Tea\n{B},Coffee\n")
    with pytest.raises(SourceError, match="may divide columns or belong to the addresses"):
        locs("pages.csv")
    assert locs("pages.csv", loc_column="1") == [A, B]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"loc,lastmod\n{A},\n{C},x,y\n{B},\n", 3),
        (f'loc,lastmod\n{A},\n"{C},\n{B},\n', 3),
        (f'{{"loc": "{A}"}}\n\n{{"loc": \n{{"loc": "{B}"}}\n', 3),
    ],
)
def test_broken_row_costs_only_itself(text, line):
    entries = sitemill.read(text.encode())
    assert [page.loc for page in entries] == [A, B]
    assert [(f.rule, f.count, f.samples[0].line) for f in entries.report.findings] == [("row-malformed", 1, line)]


def test_cut_json_array_gives_its_whole_records():
    entries = sitemill.read(json.dumps(RECORDS).encode()[:-5])
    assert ([page.loc for page in entries], entries.report.complete) == ([E], False)


def test_columns_may_be_named():
    data = f"url,Seite,Stand,Takt\n{C},{A},{DAY},daily\n".encode()
    pages = sitemill.read(data, loc_column="seite", lastmod_column="Stand", column="changefreq=Takt")
    assert list(pages) == [Page(A, DAY, "daily")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"no column holds addresses \(it has slug, day\).*--loc-column.*--template"),
        ({"loc_column": "slugs"}, 'no column "slugs".*did you mean "slug"'),
        ({"template": "/p/{id}"}, 'no column "id"'),
    ],
)
@pytest.mark.parametrize("source", [f"slug,day\ntea,{DAY}\n".encode(), [{"slug": "tea", "z": 1}]], ids=["csv", "dicts"])
def test_missing_column_is_named(source, options, message):
    with pytest.raises(SourceError, match=message.replace("day", r"\w+")):
        locs(source, **options)


def test_template_encodes_each_value():
    entries = sitemill.read(b"id,slug,path\n007,a/b ?&#%,/x/y\n8,,z\n9,..,z\n", template="/{+path}/{slug}?id={id}")
    assert [page.loc for page in entries] == ["/x/y/a%2Fb %3F%26%23%25?id=007"]
    assert rules(entries.report) == {"template-value-missing": 2}


@pytest.mark.parametrize("template", ["/p/slug", "/p/{slug", "p/{slug}"])
def test_bad_template_is_refused(template):
    with pytest.raises(OptionError, match="--template must"):
        locs(b"slug\ntea\n", template=template)


def test_crawler_export_leaves_out_unfit_pages():
    export = f"""Address,Content Type,Status Code,Indexability,Indexability Status
{A},text/html,200,Indexable,
{B},text/html,301,Non-Indexable,Redirected
{C},text/html,200,Non-Indexable,noindex
{A}.png,image/png,200,Indexable,
"""
    entries = sitemill.read(export.encode())
    assert [page.loc for page in entries] == [A]
    assert rules(entries.report) == {"page-redirects": 1, "page-noindex": 1, "page-not-a-document": 1}


def test_flat_columns_make_extensions():
    row = {"loc": A, "images": f"{B}|{C}", "hreflang_de": B, "video_title": "Tea", "video_tags": "a, b"}
    row |= {"video_thumbnail_loc": C, "video_description": "Hot", "news_title": "New", "news_publication_name": "Daily"}
    [page] = sitemill.read(pl.DataFrame([row]).write_csv().encode())
    assert (page.images, page.alternates) == ([Image(B), Image(C)], [Alternate(B, "de")])
    assert (page.videos, page.news) == ([Video(C, "Tea", "Hot", tags=("a", "b"))], News("Daily", None, None, "New"))


def test_title_column_is_read_for_feeds_only(tmp_path):
    data = f"loc,lastmod,title\n{A},{DAY},Green tea\n".encode()
    assert not sitemill.merge(data, "all.xml").findings
    sitemill.merge(data, "feed.xml", format="rss")
    assert "<title>Green tea</title>" in (tmp_path / "feed.xml").read_text()


def test_lines_of_sitemap_js():
    video = {"thumbnail_loc": B, "title": "Demo", "description": "A demo", "content_loc": C, "live": False, "tag": "x"}
    video |= {"restriction": "DE AT", "restriction:relationship": "allow", "price": "2", "price:currency": "EUR"}
    news = {"publication": {"name": "Daily", "language": "en"}, "publication_date": DAY, "title": "Launch"}
    first = {"url": A, "lastmod": "2020-01-01", "lastmodISO": DAY, "priority": 1.0, "video": video, "news": news}
    first |= {"img": [B, {"url": C, "geoLocation": "Here"}], "links": [{"lang": "de", "url": B}], "ampLink": C}
    second = {"url": B, "img": C, "links": [{"hreflang": "fr", "url": C}], "lastmodfile": "pages.txt"}
    entries = sitemill.read(f"{json.dumps(first)}\n{C}\n{json.dumps(second)}\n".encode())
    fields = {"tags": ("x",), "live": "False", "restriction": "DE AT", "restriction_relationship": "allow"}
    assert list(entries) == [
        Page(
            A,
            DAY,
            priority="1.0",
            alternates=[Alternate(B, "de"), Alternate(C, rel="amphtml")],
            images=[Image(B), Image(C, geo_location="Here")],
            videos=[Video(B, "Demo", "A demo", C, prices='<video:price currency="EUR">2</video:price>', **fields)],
            news=News("Daily", "en", DAY, "Launch"),
        ),
        Page(C),
        Page(B, alternates=[Alternate(C, "fr")], images=[Image(C)]),
    ]
    assert "lastmodfile" in entries.report.notes[0]


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return buffer.getvalue()


def test_workbook_with_a_title_date_cells_and_a_sheet_of_notes():
    rows = [["All pages"], [], ["URL", "Updated"], [E, date(2026, 3, 1)], [], [Q], [C, datetime(2026, 3, 1, 10, 20)]]
    assert dated(workbook(Notes=[["Made in March"]], Pages=rows)) == [*CLEAN, (C, f"{DAY} 10:20:00")]


def test_workbook_numbers_fill_a_template_without_a_point():
    assert locs(workbook(Pages=[["id"], [7], [12345678901]]), template=BASE + "/{id}") == [
        f"{BASE}/7",
        f"{BASE}/12345678901",
    ]


def test_one_of_several_sheets_must_be_chosen():
    data = workbook(Old=[[A]], New=[[B]])
    with pytest.raises(SourceError, match=r"\(Old, New\); choose one with --sheet"):
        locs(data)
    assert locs(data, sheet="New") == [B]


def test_parquet_with_typed_and_nested_columns():
    frame = pl.DataFrame({"url": [A, B], "updated_at": [date(2026, 3, 1), None], "images": [[{"url": C}], []]})
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    assert list(sitemill.read(gzip.compress(buffer.getvalue()))) == [Page(A, DAY, images=[Image(C)]), Page(B)]
    with pytest.raises(SourceError, match="damaged Parquet"):
        locs(buffer.getvalue()[:-20])


@pytest.mark.parametrize("line", ['"/a "|" 2026-03-25"', "/a | 2026-03-25|", "/a|2026-03-25", "/a 2026-03-25"])
def test_dated_lines_as_spreadsheets_save_them(line):
    text = f"/first\n/b|c\n/second\n/third\n{line}\n".encode()
    assert [(page.loc, page.lastmod) for page in sitemill.read(text)][1::3] == [("/b|c", None), ("/a", "2026-03-25")]
