import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemill._sources.html import Headers, inspect_page, request_key, resolve

URL = "https://example.com/docs/a"
NOINDEX, CANONICAL, REDIRECT = "page-noindex", "page-canonical-elsewhere", "page-redirects"


def page(head="", body="", **how):
    return inspect_page(URL, f"<!doctype html><html><head>{head}</head><body>{body}</body></html>".encode(), **how)


@pytest.mark.parametrize(
    ("head", "rule"),
    [
        ('<meta name="robots" content="noindex">', NOINDEX),
        ('<META NAME=ROBOTS CONTENT="Follow,NoIndex">', NOINDEX),
        ('<meta name="googlebot" content="none">', NOINDEX),
        ('<meta name="robots" content="noindex nofollow">', NOINDEX),
        ('<meta name="robots" content="index"><meta name="robots" content="max-snippet:-1, noindex">', NOINDEX),
        ('<meta name="robots" content="max-image-preview: none">', None),
        ('<meta name="otherbot" content="noindex">', None),
        ('<meta name="description" content="noindex"><meta name="robots">', None),
        ('<!-- <meta name="robots" content="noindex"> -->', None),
        ("<script>'<meta name=robots content=noindex>'</script>", None),
        ("<script>'</head>'</script><meta name=robots content=noindex>", NOINDEX),
        ('<link rel="canonical" href="/docs/b">', CANONICAL),
        ('<link rel="Canonical" href="/docs/a/">', CANONICAL),
        ('<link rel="canonical" href="http://example.com/docs/a">', CANONICAL),
        ('<base href="/"><link rel="canonical" href="a">', CANONICAL),
        ('<noscript><img src="p.gif"></noscript><link rel="canonical" href="b">', CANONICAL),
        ('<link rel="canonical" href="a#top">', None),
        ('<link rel="canonical" href=" HTTPS://EXAMPLE.com:443/docs/%61 ">', None),
        ('<link rel="canonical" href="b"><link rel="canonical" href="c">', None),
        ('<link rel="canonical" href><link rel="canonical" href="http://[">', None),
        ('<meta http-equiv="refresh" content="0; url=/b">', REDIRECT),
        ("""<meta http-equiv="Refresh" content="3;URL='b'">""", REDIRECT),
        ('<meta http-equiv="refresh" content="300">', None),
        ('<meta http-equiv="refresh" content="300; url=a">', None),
        ('<noscript><meta http-equiv="refresh" content="0; url=/no-js"></noscript>', None),
    ],
)
def test_what_the_head_says(head, rule):
    assert page(head).skip == rule


def test_in_the_body_noindex_counts_and_a_canonical_link_does_not():
    assert page(body='<p>Tea</p><meta name="robots" content="noindex">').skip == NOINDEX
    assert page(body='<p>Tea</p><link rel="canonical" href="b">').skip is None


@pytest.mark.parametrize(
    ("headers", "rule"),
    [
        (Headers(["noarchive", "NOINDEX"]), NOINDEX),
        (Headers(["googlebot: nofollow, noindex"]), NOINDEX),
        (Headers(["otherbot: nofollow, noindex"]), None),
        (Headers(["otherbot: nofollow", "noindex"]), NOINDEX),
        (Headers(["unavailable_after: Fri, 25 Jun 2100 15:00:00 GMT, noindex"]), NOINDEX),
        (Headers(link='</a.css>; rel=preload, </b,c>; title="<x>"; rel="canonical"'), CANONICAL),
        (Headers(link=f"<{URL}>; rel=canonical, </b>; rel=shortlink"), None),
        (Headers(refresh="0;url=/b"), REDIRECT),
    ],
)
def test_what_the_headers_say(headers, rule):
    assert page(headers=headers).skip == rule


def json_ld(text):
    return f'<script type="application/ld+json">{text}</script>'


@pytest.mark.parametrize(
    ("markup", "lastmod"),
    [
        ('<meta property="article:modified_time" content="2026-03-01">', "2026-03-01"),
        ('<meta property="article:published_time" content="2026-03-01">', None),
        (json_ld('{"@graph": [1, {"url": "a/", "dateModified": "2026-03-02"}]}'), "2026-03-02"),
        (json_ld('[{"url": "/other", "dateModified": "2026-03-02"}]'), None),
        (json_ld('{"dateModified": {') + json_ld('{"dateModified": 7}'), None),
        ('<time itemprop="dateModified" datetime="2026-03-03">', "2026-03-03"),
        ('<time itemprop="dateModified" datetime="2026-03-03"><time itemprop="dateModified" datetime="2026">', None),
    ],
)
def test_lastmod_is_the_pages_own(markup, lastmod):
    assert page(body=markup).lastmod == lastmod


def test_links_and_images():
    found = page(
        '<base href="/x/"><link rel=next href="?p=2"><link rel=alternate hreflang=de href="/de/">'
        '<link rel=alternate hreflang=de type="application/rss+xml" href="/de/feed">',
        '<a href="b#c"></a><a href="b"></a><a href="n" rel="external NoFollow"></a><a href="mailto:a@example.com"></a>'
        '<a href></a><img src="i.png"><img src="data:," data-src="/lazy.png"><img src="p.gif" width=1 height=1>',
        links=True,
        images=True,
    )
    assert [link.removeprefix("https://example.com") for link in found.links] == ["/x/b", "/x/?p=2", "/de/"]
    assert found.images == ["https://example.com/x/i.png", "https://example.com/lazy.png"]
    assert found.alternates == [("de", "https://example.com/de/")]
    assert page('<meta name="robots" content="nofollow">', '<a href="b"></a>', links=True).links == []


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1251"])
def test_other_encodings(encoding):
    html = '<head><meta charset="windows-1251"><title>Чай</title><link rel=canonical href="/чай"></head>'
    found = inspect_page("https://example.com/%D1%87%D0%B0%D0%B9", html.encode(encoding))
    assert (found.title, found.skip) == ("Чай", None)


def test_bytes_that_are_not_text_do_no_harm():
    html = b"<title>\xff\0</title><meta name=\xfe content=\xff><link rel=canonical href=\xed\xa0\x80><a href=\xff>"
    assert inspect_page(URL, html, links=True, images=True).skip == CANONICAL


def test_a_page_of_unclosed_tags_is_read_quickly_and_whole():
    started = time.process_time()
    body = "<div>" * 100_000 + '<a href="b"><span itemprop="dateModified" content="2026-03-01">'
    found = page('<link rel="canonical" href="b">', body, links=True)
    assert (found.skip, found.links, found.lastmod) == (CANONICAL, ["https://example.com/docs/b"], "2026-03-01")
    assert time.process_time() - started < 1


def test_escaped_delimiters_stay_distinct():
    assert request_key("https://example.com/a%2fb%7E") == request_key("https://example.com/a%2Fb~")
    assert len({request_key(f"https://example.com/{path}") for path in ("a/b", "a%2Fb", "a%252Fb")}) == 3


PIECES = [
    *("</head>", "<head>", "<body>", "<p>", "<!--", "-->", "<script>", "</script>", "<noscript>", "<title>T</title>"),
    *(
        "<META name=robots content=noindex>",
        "<link rel=canonical href=b>",
        "<base href=/>",
        "<link rel=canonical href=a>",
    ),
    '<time itemprop="dateModified" datetime="2026-03-03">',
]


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.lists(st.sampled_from(PIECES), max_size=4))
def test_parsing_only_the_head_changes_no_verdict(head, body):
    html = "".join([*head, "</head>", *body]).encode()
    quick, whole = inspect_page(URL, html), inspect_page(URL, html, images=True)
    assert (quick.skip, quick.target, quick.lastmod) == (whole.skip, whole.target, whole.lastmod)


@given(
    st.lists(st.sampled_from(["a", "/", "..", "?", "#", "https:", "http://", " ", "\\", "é"]), min_size=1, max_size=5)
)
def test_the_link_cache_changes_no_address(pieces):
    base, reference = "https://example.com/d/e?q=/f", "".join(pieces)
    expected = resolve(base, reference)
    assert inspect_page(base, f'<a href="{reference}">'.encode(), links=True).links == ([expected] if expected else [])
