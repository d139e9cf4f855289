"""Entries that are read a form at a time come out as they do one by one."""

import io
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import NAMESPACES, rules
from support import BASE

import sitemill
from sitemill._clean import forms
from sitemill._sources.xml_irregular import Collector

URLSET = (
    f'<urlset {NAMESPACES} xmlns:m="urn:shop" xmlns:i="http://www.google.com/schemas/sitemap-image/1.1">',
    "</urlset>",
)
RSS = (
    '<rss xmlns:media="http://search.yahoo.com/mrss/" xmlns:dcterms="http://purl.org/dc/terms/"><channel><title>t</title>',
    "</channel></rss>",
)
ATOM = '<feed xmlns="http://www.w3.org/2005/Atom"><title>t</title>', "</feed>"
LOC = f"<loc>{BASE}/{{n}}{{a}}</loc>"
FORMS = [
    (URLSET, f"<url>{LOC}<m:stock>{{b}}</m:stock></url>"),
    (URLSET, f"<url>\n {LOC}\n <m:a x=\"{{a}}\" y='{{b}}'>\n<m:b> {{b}}\n</m:b><m:c></m:c>{{a}}</m:a>\n<m:d /></url>"),
    (URLSET, f'<url><m:a/><lastmod>{{b}}</lastmod>{LOC}<P xmlns="urn:p"><url>{{a}}</url><url>1</url></P></url>'),
    (
        URLSET,
        f"<url>{LOC}<i:image><i:loc>/{{a}}</i:loc><m:x>{{b}}</m:x></i:image><i:image><i:loc>/2</i:loc></i:image></url>",
    ),
    (URLSET, f"<url>{LOC}<xhtml:link href='/{{a}}' hreflang='de' rel='alternate'/><title>{{b}}</title></url>"),
    (URLSET, f'<url>{LOC}<undeclared:x>{{b}}</undeclared:x><changefreq> {{a}}</changefreq><!-- a="{{b}}" --></url>'),
    (URLSET, f"<url>{LOC}<m:a><![CDATA[{{b}}]]></m:a><loc>{{b}}</loc></url>"),
    (URLSET, "<url><loc>{a}<m:b>{b}</m:b></loc></url>"),
    (
        URLSET,
        f"<url>{LOC}<video:video><video:thumbnail_loc>/t</video:thumbnail_loc><video:title>{{a}}</video:title>"
        "<video:description>d</video:description><video:player_loc>/p</video:player_loc><video:tag>{a}</video:tag>"
        '<video:tag>{b}</video:tag><video:price currency="EUR">{b}</video:price></video:video></url>',
    ),
    (RSS, f"<item><title>{{a}}</title><link>{BASE}/{{n}}{{b}}</link><pubDate>{{b}}</pubDate></item>"),
    (RSS, f"<item><guid>{BASE}/{{n}}</guid></item><item><guid>{{a}}</guid><title>{{b}}<b>{{a}}</b></title></item>"),
    (
        RSS,
        f'<item><link>{BASE}/{{n}}</link><media:content medium="video" url="{BASE}/{{a}}.mp4">'
        "<media:keywords>{a} , {b}</media:keywords><dcterms:valid>end={b}; x</dcterms:valid></media:content></item>",
    ),
    (ATOM, f'<entry><link rel="edit" href="/e"/><link href="{BASE}/{{n}}{{a}}"/><updated>{{b}}</updated></entry>'),
]
PIECES = [
    "a",
    "é",
    " ",
    "\n",
    "\xa0",
    "&amp;",
    "&lt;",
    "&quot;",
    "&#039;",
    "&#10;",
    "'",
    '"',
    ">",
    "&",
    "\ue000",
    "\x7f",
]
values = st.lists(st.sampled_from(PIECES + ["x"] * 10), max_size=4).map("".join)


def outcome(data):
    entries, merged = sitemill.read(data), io.BytesIO()
    try:
        report = sitemill.merge(data, merged, base_url=BASE)
    except sitemill.RefusedError as error:
        report = error.report
    return list(entries), entries.report, sitemill.check(data), report, merged.getvalue()


def assert_same_both_ways(data):
    with mock.patch.object(forms, "FEWEST", 10**9):
        one_by_one = outcome(data)
    with mock.patch.object(forms, "FEWEST", 1), mock.patch.object(forms, "_MOST_MISSES", 20):
        assert outcome(data) == one_by_one


@pytest.mark.parametrize(("around", "form"), FORMS, ids=range(len(FORMS)))
@settings(max_examples=6)
@given(pairs=st.lists(st.tuples(values, values), min_size=4, max_size=12))
def test_any_values(around, form, pairs):
    pairs = [("x&amp;y", "1 &lt; 2"), *pairs, ("&#39;", "&quot;")]
    entries = [form.format(n=number, a=a, b=b) for number, (a, b) in enumerate(pairs)]
    assert_same_both_ways("\n".join([around[0], *entries, around[1]]).encode())


def test_a_common_form_is_parsed_once_and_keeps_each_row_its_own_values_and_line():
    entries = [f'<url><loc>{BASE}/{n}</loc>\n<m:stock in="a&quot;{n}">{n} &gt; "0"</m:stock></url>' for n in range(500)]
    data = "\n".join([URLSET[0], *entries, URLSET[1]]).encode()
    with mock.patch.object(Collector, "_page", autospec=True, side_effect=Collector._page) as parsed:
        pages = list(sitemill.read(data))
    assert parsed.call_count < 5
    assert [page.loc for page in pages] == [f"{BASE}/{n}" for n in range(500)]
    assert pages[321].extra == '<m:stock xmlns:m="urn:shop" in="a&quot;321">321 &gt; "0"</m:stock>'
    report = sitemill.check(data)
    assert rules(report) == {"extension-unknown": 500}
    assert [sample.line for sample in report.findings[0].samples[:3]] == [3, 5, 7]
