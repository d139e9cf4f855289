"""What holds for any sitemap."""

import gzip
import tempfile
from dataclasses import replace
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from reading import NAMESPACES, Trickle, locs, rules
from support import BASE

import sitemill
from sitemill import Alternate, Image, News, Page, SourceError, Video

AWKWARD = [
    "&",
    "<",
    ">",
    '"',
    "'",
    "é",
    "東",
    "&amp;",
    "</url>",
    "<loc>",
    "]]>",
    "-->",
    "<!--",
    " ",
    ' href="',
    "?a=1&b",
]
words = st.lists(st.sampled_from([*"abc/", *AWKWARD]), max_size=4).map(lambda parts: f"x{''.join(parts)}y")
addresses = words.map(f"{BASE}/".__add__)


@st.composite
def documents(draw):
    """Well-formed urlsets in many spellings. Most entries are plain, so that both readers meet in one file."""
    space = draw(st.sampled_from(["", "\n", "\r\n  ", "\t"]))
    prefix = draw(st.sampled_from(["", "", "", "sm:"]))

    def rarely(*choices):
        return draw(st.sampled_from(["", "", "", "", "", *choices]))

    def spelled(text):
        way = rarely("cdata", "numbers", "padded", "comment")
        if way == "cdata":
            return "<![CDATA[" + text.replace("]]>", "]]]]><![CDATA[>") + "]]>"
        if way == "numbers":
            return "".join(c if c.isalnum() and c.isascii() else f"&#{ord(c)};" for c in text)
        return {"padded": "\n {} ", "comment": "{}<!-- & -->"}.get(way, "{}").format(escape(text))

    def element(tag, content):
        return f"<{tag}>{content}</{tag}>{space}"

    def entry():
        parts = [element(prefix + "loc", spelled(draw(addresses)))]
        for name in draw(st.lists(st.sampled_from(["lastmod", "priority"]), unique=True)):
            parts.append(element(prefix + name, spelled(draw(words))))
        for address in draw(st.lists(addresses, max_size=2)):
            parts.append(f'<xhtml:link rel="alternate" hreflang="de" href={quoteattr(address)}/>{space}')
        for address in draw(st.lists(addresses, max_size=2)):
            inner = element("image:loc", spelled(address)) + element("image:title", spelled(draw(words)))
            inner += rarely("<image:caption></image:caption>")
            parts.append(element("image:image", space + inner))
        parts.append(rarely('<x:y xmlns:x="urn:x"><x:url>1</x:url></x:y>', "<?pi a?>"))
        parts = draw(st.permutations(parts)) if rarely("shuffled") else parts
        between = rarely("<!-- a -->", "<!-- <url><loc>no</loc></url> -->", "<!-- <![CDATA[ -->", "<!-- </urlset> -->")
        return between + element(prefix + "url", space + "".join(parts))

    declared = NAMESPACES.replace("xmlns=", "xmlns:sm=") if prefix else NAMESPACES
    body = "".join(entry() for _ in range(draw(st.integers(1, 6))))
    return f'<?xml version="1.0"?>{space}<{prefix}urlset {declared}>{space}{body}</{prefix}urlset>'.encode()


def by_lxml(data):
    def text(element, name):
        return (element.findtext("{*}" + name) or "").strip() or None

    return [
        Page(
            text(url, "loc"),
            text(url, "lastmod"),
            priority=text(url, "priority"),
            alternates=[Alternate(link.get("href"), "de") for link in url.iterfind("{*}link")] or (),
            images=[Image(text(image, "loc"), title=text(image, "title")) for image in url.iterfind("{*}image")] or (),
        )
        for url in etree.fromstring(data, etree.XMLParser(remove_comments=True)).iterfind("{*}url")
    ]


@given(documents())
def test_reader_equals_lxml_on_well_formed_input(data):
    entries = sitemill.read(data)
    assert [replace(page, extra=None) for page in entries] == by_lxml(data)
    assert set(rules(entries.report)) <= {"element-order"}


@settings(max_examples=30)
@given(documents(), st.integers(1, 200), st.data())
def test_chunk_size_does_not_matter(data, step, more):
    at = more.draw(st.integers(data.index(b'0.9">') + 5, len(data)))
    data = data[:at] + more.draw(st.sampled_from([b"", b"&", b"<", b"\x0b", b"\xff"])) + data[at:]
    whole, trickled = sitemill.read(data), sitemill.read(Trickle(data, step))
    assert list(trickled) == list(whole)
    assert trickled.report.skipped == whole.report.skipped


def before_the_cut(data):
    try:
        return locs(data)
    except SourceError:  # Too little is left to tell what it was.
        return []


@settings(max_examples=30)
@given(documents(), st.data())
def test_file_cut_anywhere_yields_a_prefix(data, more):
    everything = [page.loc for page in by_lxml(data)]
    for stored in (data, data, data, gzip.compress(data)):
        found = before_the_cut(stored[: more.draw(st.integers(0, len(stored)))])
        assert found == everything[: len(found)]


def test_file_cut_at_each_byte_yields_every_whole_entry():
    entries = [
        f"<url><loc>\n{BASE}/é?a&amp;b\n</loc></url>",
        f"<url><loc><![CDATA[{BASE}/b]]></loc><image:image><image:loc>\n{BASE}/i\n</image:loc></image:image></url>",
        f"<!--\n{BASE}/no\n--><url><loc>{BASE}/c</loc></url>",
    ]
    data = f'<?xml version="1.0"?>\n<!--\n{BASE}/no\n-->\n<urlset>\n{"".join(entries)}</urlset>'.encode()
    for cut in range(len(data) + 1):
        assert before_the_cut(data[:cut]) == [f"{BASE}/é?a&b", f"{BASE}/b", f"{BASE}/c"][: data[:cut].count(b"</url>")]


clean_addresses = st.from_regex(r"/[a-z0-9]{1,6}(%20x|%C3%A9|\?a=1&b='2')?", fullmatch=True).map(BASE.__add__)
days = st.sampled_from(["2026-03-01", "2025-12-31T23:59:59+01:00"])
clean_pages = st.lists(
    st.builds(
        Page,
        loc=clean_addresses,
        lastmod=st.none() | days,
        changefreq=st.sampled_from([None, "daily"]),
        priority=st.sampled_from([None, "0.5"]),
        alternates=st.just(()) | clean_addresses.map(lambda href: [Alternate(href, media="handheld")]),
        images=st.just(()) | clean_addresses.map(lambda loc: [Image(loc), Image(loc + "2", title="<b> & c")]),
        videos=st.just(())
        | words.map(lambda text: [Video(f"{BASE}/t.jpg", text, text, f"{BASE}/v.mp4", duration="9", tags=("a", "&"))]),
        extra=st.sampled_from([None, '<x:y xmlns:x="urn:x" a="&amp;"><x:url>1</x:url></x:y>']),
    ),
    min_size=1,
    max_size=8,
    unique_by=lambda page: page.loc,
)


@settings(max_examples=20)
@given(clean_pages, st.booleans(), st.booleans())
def test_write_then_read_returns_the_input(pages, pretty, packed):
    with tempfile.TemporaryDirectory() as out:
        sitemill.build(pages, out, pretty=pretty, gzip=packed, max_urls=3)
        assert list(sitemill.read(out)) == pages


@settings(max_examples=20)
@given(clean_pages, st.integers(1, 4), words)
def test_split_then_merge_returns_the_input(pages, size, title):
    pages[0] = replace(pages[0], news=News("Daily", "en", "2020-01-01", title))
    with tempfile.TemporaryDirectory() as folder:
        sitemill.split(pages, Path(folder, "parts"), max_urls=size)
        sitemill.merge(Path(folder, "parts"), Path(folder, "whole.xml"))
        assert list(sitemill.read(Path(folder, "whole.xml"))) == pages
