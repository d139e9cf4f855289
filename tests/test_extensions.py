"""Alternates, images, videos and news as they are written. A bad value costs as little as it can."""

from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from support import BASE, assert_valid, shared

import sitemill
from sitemill import Alternate, Image, News, Page, Video

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
VIDEO = Video("/t.jpg", "Tea", "Brewing", "/v.mp4")
ARTICLE = News("Daily", "en", "2026-03-02", "Tea")
FILE = Path("out/sitemap.xml")


def built(*pages, **options):
    """The root of the one file, which is valid, and the findings."""
    report = sitemill.build(pages, "out", base_url=BASE, no_index=True, now=NOW, allow_shrink=True, **options)
    assert_valid(FILE)
    assert report.written == len(pages)
    return etree.parse(FILE).getroot(), {finding.rule: finding.count for finding in report.findings}


def texts(root, tag):
    return [element.text for element in root.iterfind(f".//{{*}}{tag}")]


def links(root):
    return [(link.get("hreflang") or link.get("media"), link.get("href")) for link in root.iterfind(".//{*}link")]


def outline(element):
    return [(each.tag, dict(each.attrib), (each.text or "").strip()) for each in element.iter("{*}*")]


@pytest.mark.parametrize("pretty", [False, True])
def test_every_current_tag_is_written_in_the_order_of_the_xsd(pretty):
    loc, morning = "/en/café?a=1&b=2", "2026-03-01T09:00:00Z"
    video = Video(
        *("/img/pour.jpg", "Pouring a cup", "Two minutes of filter coffee.", "/media/pour.mp4", "/player?v=pour"),
        *(120, date(2036, 3, 1), 4.5, 17, morning, ["coffee", "filter"], True, "ch, de", "allow", False),
        *("Ada", "/staff/ada", "TV", "deny", False),
    )
    alternates = [
        Alternate(loc, "en"),
        Alternate("https://example.org/de/kaffee", "de-CH"),
        Alternate("/", "x-default"),
        Alternate("https://m.example.com/en/cafe", media="only screen and (max-width: 640px)"),
    ]
    news = News("The Daily Cup", "en", morning, "A café opens")
    page = Page(loc, "2026-03-01T10:20:30+01:00", "weekly", 0.8, alternates, ["/img/cup.jpg"], [video], news)
    root, findings = built(page, pretty=pretty)
    assert (outline(root), findings) == (outline(etree.parse(shared("schemas/sample-valid.xml")).getroot()), {})


def test_items_stay_with_their_pages_when_rows_are_skipped():
    pages = [Page(loc, images=[f"/{n}.jpg"] * n) for n, loc in enumerate(["/0", "bad", "/2", "#", "/4"])]
    sitemill.build(pages, "out", base_url=BASE, no_index=True)
    assert [texts(url, "image/{*}loc") for url in etree.parse(FILE).getroot()] == [
        [f"{BASE}/{n}.jpg"] * n for n in (0, 2, 4)
    ]


@pytest.mark.parametrize(
    ("code", "written", "rule"),
    [
        *((code, code, None) for code in ("de", "en-GB", "EN-gb", "zh-Hant", "zh-Hans-US", "x-default")),
        ("en_US", "en-US", "hreflang-code-format"),
        *((code, None, "hreflang-code-invalid") for code in ("en-UK", "es-419", "us", "eng", "de-EU", 'de"')),
        (None, None, "hreflang-incomplete"),
    ],
)
def test_hreflang_codes(code, written, rule):
    root, findings = built(Page("/a", alternates=[Alternate("/a", "fr"), Alternate("/b", code)]))
    assert links(root) == [("fr", f"{BASE}/a")] + [(written, f"{BASE}/b")] * bool(written)
    assert findings == ({rule: 1} if rule else {})


def test_alternates_are_cleaned_as_their_pages_are():
    both = [Alternate("/é?utm_id=1#a", "fr"), Alternate("HTTPS://Example.org/de", "de")]
    root, _ = built(Page("/é", alternates=both), drop_params="utm_*", trailing_slash="add")
    assert links(root) == [("fr", *texts(root, "loc")), ("de", "https://example.org/de/")]


def test_a_code_stands_once_for_each_medium():
    app = "android-app://com.example/https/example.com/a"
    given = [Alternate("/a", "en"), Alternate("/a", "EN"), Alternate("/b", "en"), Alternate("/m", "en", "handheld")]
    root, findings = built(Page("/a", alternates=[*given, Alternate(app)]))
    assert (links(root), findings) == (
        [("en", f"{BASE}/a"), ("en", f"{BASE}/m"), (None, app)],
        {"hreflang-conflict": 1},
    )


def test_a_page_has_a_thousand_images_at_most():
    root, findings = built(
        *(Page(f"/{count}", images=[f"/{n}.jpg" for n in range(count)]) for count in (1000, 1002, 1))
    )
    assert ([len(url) - 1 for url in root], findings) == ([1000, 1000, 1], {"too-many-images": 1})


@pytest.mark.parametrize(
    ("changed", "tag", "written", "rule"),
    [
        ({"duration": 28_800}, "duration", ["28800"], None),
        ({"duration": "90.0"}, "duration", ["90"], None),
        ({"duration": 28_801}, "duration", [], "video-value-invalid"),
        ({"duration": 0}, "duration", [], "video-value-invalid"),
        ({"rating": "4,5"}, "rating", ["4.5"], None),
        ({"rating": 5.1}, "rating", [], "video-value-invalid"),
        ({"view_count": 0}, "view_count", ["0"], None),
        ({"view_count": -1}, "view_count", [], "video-value-invalid"),
        ({"live": "maybe"}, "live", [], "video-value-invalid"),
        ({"expiration_date": "1 May 2040"}, "expiration_date", ["2040-05-01"], None),
        ({"publication_date": "03/04/2020"}, "publication_date", [], "video-value-invalid"),
        ({"title": "é" * 100}, "title", ["é" * 100], None),
        ({"title": "é" * 101}, "title", ["é" * 100], "video-too-long"),
        ({"description": "a" * 2049}, "description", ["a" * 2048], "video-too-long"),
        ({"tags": ["a<"] * 32}, "tag", ["a<"] * 32, None),
        ({"tags": ["a"] * 33}, "tag", ["a"] * 32, "video-too-long"),
        ({"player_loc": "/embed?a=1#!t=1 2"}, "player_loc", [f"{BASE}/embed?a=1#!t=1%202"], None),
        ({"content_loc": "ftp://example.com/v.mp4"}, "content_loc", ["ftp://example.com/v.mp4"], None),
        ({"restriction": "DE"}, "restriction", [], "video-incomplete"),
        ({"platform": "radio", "platform_relationship": "allow"}, "platform", [], "video-value-invalid"),
        ({"prices": "<video:price>&#11;</video:price>"}, "price", [], "video-value-invalid"),
    ],
)
def test_a_video_outlives_a_bad_detail(changed, tag, written, rule):
    root, findings = built(Page("/a", videos=[replace(VIDEO, **changed)]))
    assert (len(texts(root, "video")), texts(root, tag), findings) == (1, written, {rule: 1} if rule else {})


@pytest.mark.parametrize(
    ("changed", "rule"),
    [
        ({"title": " "}, "video-incomplete"),
        ({"content_loc": None}, "video-incomplete"),
        ({"content_loc": "rtmp://example.com/v"}, "video-value-invalid"),
        ({"thumbnail_loc": "t.jpg"}, "video-value-invalid"),
        ({"player_loc": "/a"}, "video-is-page"),
    ],
)
def test_a_bad_video_costs_only_itself(changed, rule):
    root, findings = built(Page("/a", images=["/i.jpg"], videos=[replace(VIDEO, **changed), VIDEO]))
    assert (len(texts(root, "video")), len(texts(root, "image")), findings) == (1, 1, {rule: 1})


@pytest.mark.parametrize(
    ("changed", "language", "rule"),
    [
        ({"language": "zh_TW"}, "zh-tw", None),
        ({"language": "pt-BR"}, "pt", None),
        ({"language": "English"}, None, "news-value-invalid"),
        ({"name": ""}, None, "news-incomplete"),
        ({"stock_tickers": "CUP"}, "en", "news-value-invalid"),
        ({"publication_date": "2026-02-28T12:00:00Z"}, "en", None),
        ({"publication_date": "2026-02-28T12:59:59+01:00"}, None, "news-expired"),
        ({"publication_date": "2026-02-28"}, "en", None),
        ({"publication_date": "2026-02-27"}, None, "news-expired"),
    ],
)
def test_news(changed, language, rule):
    root, findings = built(Page("/a", news=replace(ARTICLE, **changed)))
    assert (texts(root, "language"), findings) == ([language] * bool(language), {rule: 1} if rule else {})


def test_deprecated_and_unknown_elements_are_carried():
    for name in ("cc-pagemaps.xml", "cc-mobile.xml", "cc-video-tvshow.xml", "cc-videos.xml", "cc-images.xml"):
        source = shared(f"corpus/real/{name}")
        sitemill.merge(source, name)
        before, after = ([each.tag for each in etree.parse(file).iter("{*}*")] for file in (source, name))
        assert sorted(after) == sorted(before), name


any_text = st.text(st.sampled_from("<>&\"' \n\r\0\x0b\ufffe]é😀a1/#%:") | st.characters(codec="utf-8"), max_size=8)
any_url = any_text.map("/".__add__)


def any_item(record, **required):
    return st.builds(record, **{name: st.none() | any_text for name in record.__slots__ if name != "extra"} | required)


any_page = st.builds(
    Page,
    st.just(""),
    alternates=st.lists(any_item(Alternate, href=any_url, hreflang=st.none()), max_size=2),
    images=st.lists(any_item(Image, loc=any_url), max_size=2),
    videos=st.lists(any_item(Video, thumbnail_loc=any_url, player_loc=any_url, tags=st.lists(any_text)), max_size=2),
    news=any_item(News, language=st.just("en"), publication_date=st.just(NOW)),
)


@settings(max_examples=20)
@given(st.lists(any_page, min_size=3, max_size=5))
def test_any_values_yield_a_valid_file(pages):
    built(*(replace(page, loc=f"/page-{number}") for number, page in enumerate(pages)))


def test_text_is_read_back_as_it_was_given():
    title = "東京 <b> & \"é\" 'x' ]]> </video:title>"
    built(
        Page("/é", "2026-03-01", images=[Image("/i.jpg", title)], videos=[replace(VIDEO, title=title, uploader=title)])
    )
    [page] = sitemill.read(FILE)
    assert [page.images[0].caption, page.videos[0].title, page.videos[0].uploader] == [title] * 3


def test_flat_columns_give_what_pages_give():
    cells = {
        "loc": "/a",
        "hreflang_en_gb": "/a",
        "hreflang_x_default": "/",
        "mobile_url": "/m",
        "image_1": "/1.jpg",
        "image_2": "/2.jpg",
        **{f"video_{name}": getattr(VIDEO, name) for name in ("thumbnail_loc", "title", "description", "content_loc")},
        "video_tags": "a|b",
        **{f"news_{name}": getattr(ARTICLE, name) for name in ("name", "language", "publication_date", "title")},
    }
    Path("flat.csv").write_text(f"{','.join(cells)}\n{','.join(cells.values())}\n")
    sitemill.build("flat.csv", "flat", base_url=BASE, no_index=True, now=NOW)
    mobile = Alternate("/m", media="only screen and (max-width: 640px)")
    alternates = [mobile, Alternate("/a", "en-gb"), Alternate("/", "x-default")]
    videos = [replace(VIDEO, tags=["a", "b"])]
    built(Page("/a", alternates=alternates, images=["/1.jpg", "/2.jpg"], videos=videos, news=ARTICLE))
    assert Path("flat/sitemap.xml").read_text() == FILE.read_text()
