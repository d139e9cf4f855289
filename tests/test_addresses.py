import re
from urllib.parse import unquote_to_bytes
from xml.sax.saxutils import escape

import ada_url
import polars as pl
import pytest
from cleaning import cleaned
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from support import BASE, schema, urlset

from sitemill import OptionError
from sitemill._clean.urls import page_keys
from sitemill._rules import RULES


def locs(*texts, **options):
    return cleaned("loc", list(texts), **options).values


RIGHT = {
    "HTTPS://EXAMPLE.COM/Path": f"{BASE}/Path",
    "https://example.com": f"{BASE}/",
    "https://example.com?b=2&a=1": f"{BASE}/?b=2&a=1",
    "https://example.com:443/a": f"{BASE}/a",
    "http://example.com:80/a": "http://example.com/a",
    "http://example.com:443/a": "http://example.com:443/a",
    "https://faß.de/a": "https://xn--fa-hia.de/a",
    "https://xn--fa-hia.de/a": "https://xn--fa-hia.de/a",
    "https://ПРИМЕР.рф/я": "https://xn--e1afmkfd.xn--p1ai/%D1%8F",
    "http://localhost:8000/a": "http://localhost:8000/a",
    "http://[2001:DB8::1]/a[0]": "http://[2001:db8::1]/a%5B0%5D",
    "http://192.0.2.1/a": "http://192.0.2.1/a",
    f"{BASE}/a/./b/../c": f"{BASE}/a/c",
    f"{BASE}/a/%2E%2e/c?x=/../y": f"{BASE}/c?x=/../y",
    f"{BASE}/../../a/..": f"{BASE}/",
    f"{BASE}/.well-known/a...": f"{BASE}/.well-known/a...",
    f"{BASE}//a//b/": f"{BASE}//a//b/",
    f"{BASE}/a?": f"{BASE}/a?",
    f"{BASE}/go & web": f"{BASE}/go%20&%20web",
    f"{BASE}/café?q=東京": f"{BASE}/caf%C3%A9?q=%E6%9D%B1%E4%BA%AC",
    f"{BASE}/كتاب/😀/©": f"{BASE}/%D9%83%D8%AA%D8%A7%D8%A8/%F0%9F%98%80/%C2%A9",
    f"{BASE}/caf%c3%a9 %7e": f"{BASE}/caf%c3%a9%20%7e",
    f"{BASE}/100%/%z1/%1/%%41%": f"{BASE}/100%25/%25z1/%251/%25%41%25",
    BASE + '/"<>[]^`{|}': f"{BASE}/%22%3C%3E%5B%5D%5E%60%7B%7C%7D",
    f"{BASE}/!$&'()*+,;=:@~é?'/?": f"{BASE}/!$&'()*+,;=:@~%C3%A9?'/?",
    f"{BASE}\\a\\b?c\\d": f"{BASE}/a/b?c%5Cd",
    f"\ufeff \t{BASE}/a\u200b\xa0\r\n": f"{BASE}/a",
    f"{BASE}/a#top": f"{BASE}/a",
    f"{BASE}#top": f"{BASE}/",
    f"{BASE}/a#": f"{BASE}/a",
    "https://a.b/": "https://a.b/",
    f"{BASE}/".ljust(2047, "a"): f"{BASE}/".ljust(2047, "a"),
    None: "loc-missing",
    " ": "loc-missing",
    "/a": "loc-relative",
    "products/tea": "loc-relative",
    "www.example.com/a": "loc-relative",
    "localhost:8000/a": "loc-relative",
    f"{BASE}/#/shop": "loc-hash-route",
    f"{BASE}/a#!shop": "loc-hash-route",
    "ftp://example.com/a": "loc-scheme",
    "mailto:a@example.com": "loc-scheme",
    "tel:5550100123": "loc-scheme",
    "javascript:void(0)": "loc-scheme",
    "https://": "loc-host-invalid",
    "https:///example.com/a": "loc-host-invalid",
    "https:/example.com/a": "loc-host-invalid",
    "https://products/tea": "loc-host-invalid",
    "https://2026/03/post": "loc-host-invalid",
    "https://exa mple.com/a": "loc-host-invalid",
    "https://example..com/a": "loc-host-invalid",
    "https://example.com:99999/a": "loc-host-invalid",
    f"https://{BASE}/a": "loc-host-invalid",
    f"{BASE}{BASE}/a": "loc-host-invalid",
    "https://user:secret@example.com/a": "loc-credentials",
    f"{BASE}/a\tb": "loc-control-character",
    f"{BASE}/a\0": "loc-control-character",
    f"{BASE}/a\x85b": "loc-control-character",
    "https://exam\nple.com/a": "loc-control-character",
    f"{BASE}/caf\ufffd": "loc-bad-encoding",
    "http://a.b/": "loc-too-short",
    f"{BASE}/".ljust(2048, "a"): "loc-too-long",
    f"{BASE}/{'é' * 400}": "loc-too-long",
}


@pytest.mark.parametrize("text", RIGHT, ids=lambda text: ascii(text)[:50])
def test_an_address_alone(text):
    assert locs(text) == [RIGHT[text]]


def test_addresses_together():
    assert locs(*RIGHT) == list(RIGHT.values())


def test_below_a_base_url():
    right = {
        "/": f"{BASE}/docs/",
        "/a b": f"{BASE}/docs/a%20b",
        "/docs/a": f"{BASE}/docs/docs/a",
        "//example.com/docs/a": f"{BASE}/docs/a",
        f"{BASE}/docs": f"{BASE}/docs",
        "HTTPS://Example.com/docs/a": f"{BASE}/docs/a",
        "a": "loc-relative",
        "./a": "loc-relative",
        "/../a": "loc-outside-base",
        f"{BASE}/docs-old/a": "loc-outside-base",
        f"{BASE}:8443/docs/a": "loc-outside-base",
        "http://example.com/docs/a": "loc-outside-base",
        "//example.org/docs/a": "loc-other-host",
        "https://www.example.com/docs/a": "loc-other-host",
        f"{BASE}.example.org/docs/a": "loc-other-host",
    }
    assert locs(*right, base_url=f"{BASE}/docs/") == list(right.values())


def test_paths_that_all_hold_the_base_path_are_ambiguous():
    base_url = f"{BASE}/docs"
    with pytest.raises(OptionError, match=r"--paths from-root.*--paths below-base"):
        locs("/docs", "/docs/a", base_url=base_url)
    assert locs("/docs/a", base_url=base_url, paths="from-root") == [f"{BASE}/docs/a"]
    assert locs("/docs/a", base_url=base_url, paths="below-base") == [f"{BASE}/docs/docs/a"]


@pytest.mark.parametrize(
    ("base_url", "loc"),
    [
        ("HTTPS://Bücher.example:443/é/", "https://xn--bcher-kva.example/%C3%A9/a"),
        ("http://web:8000", "http://web:8000/a"),
        ("http://[::1]:8000", "http://[::1]:8000/a"),
    ],
)
def test_a_base_url_is_cleaned_too(base_url, loc):
    assert locs("/a", base_url=base_url) == [loc]


@pytest.mark.parametrize("base_url", ["example.com", "ftp://example.com", f"{BASE}/?a", f"{BASE}/a\tb", "https://"])
def test_a_bad_base_url_is_refused(base_url):
    with pytest.raises(OptionError, match="--base-url"):
        locs("/a", base_url=base_url)


@pytest.mark.parametrize(
    ("options", "right"),
    [
        ({"sort_query": True}, {"/?b=2&a=9&a=1": "/?a=9&a=1&b=2", "/a?": "/a?", "/a": "/a"}),
        ({"drop_params": "utm_*"}, {"/?utm_a=1&b=utm_&xutm_=3": "/?b=utm_&xutm_=3", "/a?utm_a=1&utm_b": "/a"}),
        ({"drop_params": ["a,b", "size[]"]}, {"/?a=1&b=2&ab=3&size[]=4": "/?ab=3"}),
        ({"trailing_slash": "add"}, {"/a": "/a/", "/a?b=/c": "/a/?b=/c", "/a.pdf": "/a.pdf", "/v1.2": "/v1.2/"}),
        ({"trailing_slash": "strip"}, {"/": "/", "/?a=b/": "/?a=b/", "/a//": "/a", "/a/?b=/": "/a?b=/"}),
        ({"fragments": "skip"}, {"/a#top": "loc-has-fragment", "/a%23": "/a%23"}),
        ({"include": "/blog/*"}, {"/blog/a/b": "/blog/a/b", "/de/blog/a": "loc-filtered"}),
        ({"exclude": "*.pdf"}, {"/a.pdf": "loc-filtered", "/a.pdf?v=1": "loc-filtered", "/a.pdfs": "/a.pdfs"}),
        ({"exclude": "/cart"}, {"/cart": "loc-filtered", "/cart/1": "loc-filtered", "/cartoon": "/cartoon"}),
        ({"exclude": "/café*"}, {"/café/a": "loc-filtered", "/cafe": "/cafe"}),
        ({"exclude": "/"}, {"/": "loc-filtered", "/a": "/a"}),
        ({"exclude": "page="}, {"/a?page=2": "loc-filtered", "/page": "/page"}),
        ({"exclude": r"re:/\d+$"}, {"/a/12": "loc-filtered", "/12/a": "/12/a"}),
        ({"include": "/a", "exclude": "/a/b"}, {"/a/b": "loc-filtered", "/a/c": "/a/c", "/c": "loc-filtered"}),
    ],
)
def test_changes_on_request(options, right):
    assert [loc.removeprefix(BASE) for loc in locs(*right, base_url=BASE, **options)] == list(right.values())


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("/a#top", "loc-has-fragment"),
        ("/a%2520b", "loc-double-encoded"),
        ("/?a=1&amp;b=2", "loc-double-encoded"),
        ("/?a=1&msclkid=2", "loc-tracking-parameter"),
        ("/?utm_source=a", "loc-tracking-parameter"),
        ("/a;jsessionid=1", "loc-session-parameter"),
        ("/?osCsid=1", "loc-session-parameter"),
        ("/100%25-sessions/utm_guide?é", None),
    ],
)
def test_what_is_kept_but_reported(path, rule):
    assert cleaned("loc", [BASE + path]).findings == ({rule: 1} if rule else {})


@pytest.mark.parametrize(
    ("one", "other", "by_slash", "exactly"),
    [
        ("/a", "/a//", True, False),
        ("/a?b", "/a/?b", True, False),
        ("/%7ea%c3%a9%41", "/~a%C3%A9A", True, True),
        ("/a?b", "/a?b/", False, False),
        ("/a", "/A", False, False),
        ("/a%2fb", "/a/b", False, False),
        ("/%2541", "/A", False, False),
        ("/?a&b", "/?b&a", False, False),
    ],
)
def test_which_addresses_are_one_page(one, other, by_slash, exactly):
    both = pl.Series([BASE + one, BASE + other])
    assert [page_keys(both, ignore).n_unique() == 1 for ignore in (True, False)] == [by_slash, exactly]


PIECES = [
    *"/\\?#%&=.:@ '\"<[|^+\té東\x85\ufffd😀aZ0",
    "..",
    "/../",
    "/./",
    "%2e",
    "%2F",
    "%41",
    "%c3%a9",
    "%25",
    "xn--",
]
STARTS = ["", "/", "//", "https://", BASE, f"{BASE}/", f"{BASE}/", "HTTP://Bücher.example:80/", "http://[::1]/"]
tails = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=10).map("".join)
texts = st.lists(st.tuples(st.sampled_from(STARTS), tails).map("".join), min_size=15, max_size=40)
policies = st.fixed_dictionaries(
    {},
    optional={
        "base_url": st.just(BASE),
        "sort_query": st.booleans(),
        "drop_params": st.just("a*"),
        "trailing_slash": st.sampled_from(["add", "strip"]),
    },
)
RFC_3986 = r"https?://(?:[a-z0-9._-]+|\[[0-9a-f:]+\])(?::[0-9]+)?/(?:[A-Za-z0-9._~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*"


@given(texts, policies)
def test_any_text_yields_a_valid_loc_or_a_reason(texts, options):
    valid = [result for result in locs(*texts, BASE, **options) if result not in RULES]
    assert all(re.fullmatch(RFC_3986, loc) for loc in valid)
    schema().assertValid(etree.fromstring(urlset(*map(escape, valid))))


@given(texts, policies)
def test_cleaning_twice_changes_nothing(texts, options):
    valid = [result for result in locs(*texts, BASE, **options) if result not in RULES]
    assert locs(*valid, **options) == valid


@given(texts)
def test_a_cleaned_address_means_the_same_to_a_browser(texts):
    def meaning(text):
        url = ada_url.URL(text, BASE)
        return url.origin, [unquote_to_bytes(part) for part in (*url.pathname.split("/"), *url.search.split("&"))]

    texts = [text + "z" for text in texts]  # Browsers keep some of the padding that cleaning takes off.
    for text, result in zip(texts, locs(*texts), strict=True):
        if result not in RULES:
            assert meaning(result) == meaning(text)


@given(texts, policies, st.integers(1, 14))
def test_an_address_does_not_depend_on_its_neighbours(texts, options, cut):
    assert locs(*texts, **options) == locs(*texts[:cut], **options) + locs(*texts[cut:], **options)
