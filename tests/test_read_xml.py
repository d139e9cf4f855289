"""XML as sites emit it, and as clipboards leave it."""

import gzip
import time

import pytest
from reading import NAMESPACES, A, B, C, D, Trickle, dated, document, locs, rules, url
from support import BASE, NS, sitemapindex, urlset

import sitemill
from sitemill import Image, Page, SourceError
from sitemill._model import limits

WHOLE = urlset(A, B)
IMAGE = f"<image:image><image:loc>\n{D}\n</image:loc></image:image>"

# fmt: off
CASES = {
    "prefixed": (WHOLE.replace("</", "</s:").replace("<u", "<s:u").replace("<l", "<s:l").replace("xmlns", "xmlns:s"),
                 [A, B], {}),
    "no namespace": (WHOLE.replace(f' xmlns="{NS}"', ""), [A, B], {"namespace-wrong": 1}),
    "https namespace": (WHOLE.replace("http://www", "https://www"), [A, B], {"namespace-wrong": 1}),
    "entities": (urlset(A + "?a=1&amp;b=&#233;&#x41;&#038;"), [A + "?a=1&b=éA&"], {}),
    "escaped twice": (urlset(A + "?a&amp;amp;b"), [A + "?a&amp;b"], {}),
    "cdata": (urlset(f"<![CDATA[{A}?a&b&amp;]]>", f"{B}<![CDATA[</loc></url>]]>"),
              [A + "?a&b&amp;", B + "</loc></url>"], {}),
    "commented out": (document(url(A), f"<!-- {url(B)} -->", url(C)), [A, C], {}),
    "comment in a loc": (urlset("https://exam<!-- x -->ple.com/a"), [A], {}),
    "stylesheet": ('<?xml version="1.0"?><?xml-stylesheet href="a.xsl"?>' + WHOLE, [A, B], {}),
    "spaced tags": (document(f"<url ><loc\n>{A}</loc ></url\n>", url(B)), [A, B], {}),
    "two documents": (document(url(A)) + document(url(B)), [A, B], {"xml-several-documents": 1}),
    "fragments": (url(A) + "\n" + url(B), [A, B], {"xml-root-missing": 1}),
    "bare locs": (f"<loc>{A}</loc>\n<loc>{B}</loc>", [A, B], {"xml-root-missing": 1}),
    "junk first": ("<br /><b>Notice</b>: oops in /var/www/a.php\n" + document(url(A)), [A], {"xml-stray-content": 1}),
    "junk last": (WHOLE + "<script>cache(1)</script>", [A, B], {"xml-stray-content": 1}),
    "blank line first": ("\n" + document(url(A)), [A], {"xml-leading-whitespace": 1}),
    "doctype": ('<!DOCTYPE urlset SYSTEM "urlset.dtd">' + WHOLE, [A, B], {"xml-doctype": 1}),
    "bare ampersand": (urlset(A + "?a=1&b=2&amp;c=3", B), [A + "?a=1&b=2&c=3", B], {"xml-bare-ampersand": 1}),
    "parameter like an entity": (urlset(A + "?a&copy=1&reg=2"), [A + "?a&copy=1&reg=2"], {"xml-bare-ampersand": 1}),
    "html entity": (urlset(A + "&eacute;"), [A + "é"], {"xml-bare-ampersand": 1}),
    "control character": (urlset(A + "\x0bx", B), [B], {"xml-control-character": 1, "loc-control-character": 1}),
    "line break in a loc": (urlset(A + "\nx", B), [B], {"loc-control-character": 1}),
    "empty loc": (urlset("", " ", B), [B], {"loc-missing": 2}),
    "element in a loc": (urlset(A + "<b>x</b>y", B), [B], {"element-unknown": 1, "row-malformed": 1}),
    "stray bracket": (document(url(A, "<priority>1<</priority>"), url(B)), [A, B], {"xml-malformed": 1}),
    "entry not closed": (document(f"<url><loc>{A}</loc>", url(B)), [A, B], {"xml-malformed": 1}),
    "loc not closed": (document(f"<url><loc>{A}</url>", url(B)), [B], {"xml-malformed": 1, "row-malformed": 1}),
    "undeclared prefix": (f'<urlset xmlns="{NS}">{url(A, IMAGE)}</urlset>', [A], {"namespace-undeclared": 1}),
    "two locs in an image": (document(url(A, IMAGE.replace("</image:i", "<image:loc>x</image:loc></image:i"))), [A],
                             {"element-repeated": 1}),
    "image outside a page": (document(url(A), IMAGE, url(B)), [A, B], {"xml-stray-content": 1}),
    "cut in an entry": (WHOLE[:-20], [A], {"file-truncated": 1}),
    "cut after an entry": (WHOLE[:-10], [A, B], {"file-truncated": 1}),
    "start cut off": (f"{D}\n</image:loc></image:image></url>\n{url(B)}", [B], None),
    "mixed paste": (f"{C} | 2026-01-02\n{WHOLE}\n{D}\n{url(A)}\n{B}", [C, A, B, D, A, B], None),
    "urlset and feed": (f"{WHOLE}<rss><channel><link>{D}</link><item><link>{C}</link></item></channel></rss>",
                        [A, B, C], {"xml-several-documents": 1}),
}
# fmt: on


@pytest.mark.parametrize(("text", "expected", "findings"), CASES.values(), ids=CASES)
def test_every_complete_entry_is_read_and_each_repair_reported(text, expected, findings):
    for source in (text.encode(), Trickle(text.encode(), 7)):
        entries = sitemill.read(source)
        assert [page.loc for page in entries] == expected
        assert findings is None or rules(entries.report) == findings
        assert entries.report.complete == ("file-truncated" not in (findings or ()))


@pytest.mark.parametrize("layers", [0, 1, 2])
@pytest.mark.parametrize("name", ["sitemap.xml", "sitemap.xml.gz", "pages.csv"])
def test_content_decides_and_not_the_name(tmp_path, name, layers):
    data = WHOLE.encode()
    for _ in range(layers):
        data = gzip.compress(data)
    (tmp_path / name).write_bytes(data)
    assert locs(name) == [A, B]


def test_gzip_members_are_all_read():
    assert locs(gzip.compress(WHOLE[:90].encode()) + gzip.compress(WHOLE[90:].encode())) == [A, B]


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1", "windows-1252"])
def test_declared_encoding_is_honoured(encoding):
    assert locs(document(url(A + "é")).replace("UTF-8", encoding).encode(encoding)) == [A + "é"]


def test_bytes_that_are_not_utf8_cost_only_their_entry():
    entries = sitemill.read(urlset(A + "é", B).encode("latin-1"))
    assert [page.loc for page in entries] == [B]
    assert entries.report.count("loc-bad-encoding") == 1


def test_findings_name_their_line():
    text = document(url(A), "<url>\n<loc></loc>\n</url>", "<!--\n<a>\n-->", f"<url>\n<loc>{B}?a&b</loc></url>")
    lines = {f.rule: f.samples[0].line for f in sitemill.read(text.encode()).report.findings}
    assert lines == {"loc-missing": 5, "xml-bare-ampersand": 11}


def test_extension_under_another_prefix_is_known_by_its_namespace():
    text = document(url(A, IMAGE)).replace("image:", "i:").replace("xmlns:image", "xmlns:i")
    assert list(sitemill.read(text.encode())) == [Page(A, images=[Image(D)])]


def test_usual_prefix_with_a_foreign_namespace_is_not_taken_for_the_extension():
    [page] = sitemill.read(f'<urlset xmlns="{NS}" xmlns:image="urn:shop">{url(A, IMAGE)}</urlset>'.encode())
    assert not page.images
    assert page.extra.startswith('<image:image xmlns:image="urn:shop">')


@pytest.mark.parametrize("entry", [f"<loc>{A}</loc>", f"<sitemap><loc>{A}</loc><</sitemap>", f"<sitemap>{A}</sitemap>"])
def test_children_of_a_broken_index_are_never_pages(entry):
    entries = sitemill.read(sitemapindex().replace("\n", f"\n{entry}\n{B}\n", 1).encode(), follow=False)
    assert (list(entries), entries.children) == ([], [Page(A)])


def test_feeds_give_links_and_dates():
    rss = (
        f"<rss><channel><link>{D}</link><image><url>{D}</url></image><item><link>{A}</link><pubDate>x</pubDate></item>"
    )
    atom = f'<entry><link rel="edit" href="{D}"/><link href="{A}"/><published>1</published><updated>2</updated></entry>'
    assert dated(f"{rss}</channel></rss>".encode()) == [(A, "x")]
    assert dated(f'<feed xmlns="http://www.w3.org/2005/Atom"><link href="{D}"/>{atom}</feed>'.encode()) == [(A, "2")]


def test_damaged_gzip_gives_what_came_before():
    everything = [f"{A}{number}" for number in range(20_000)]
    packed = gzip.compress(urlset(*everything).encode())
    entries = sitemill.read(packed[: len(packed) // 2])
    found = [page.loc for page in entries]
    assert len(found) > 5000
    assert found == everything[: len(found)]
    assert not entries.report.complete


def nested_gzip(data, layers):
    return nested_gzip(gzip.compress(data), layers - 1) if layers else data


ROOT = f"<urlset {NAMESPACES}>".encode()
LONG = limits.MAX_ENTRY_BYTES + (4 << 20)
REFUSED = {
    'HTML page \\("Not found"\\)': lambda: b"<!DOCTYPE html><html><title>Not found</title><p>https://example.com/a",
    "neither a sitemap nor a feed": lambda: b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "not text": lambda: b"\x89PNG" + bytes(range(9)) * 100,
    "packed with xz": lambda: b"\xfd7zXZ\0",
    "declares XML entities": lambda: b'<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]>' + urlset("&c;").encode(),
    "never expanded": lambda: b'<!DOCTYPE a [<!ENTITY c SYSTEM "secret.txt">]>' + urlset(A + "&c;").encode(),
    "nested over 256 deep": lambda: ROOT + url(A, "<a>" * 100_000 + "</a>" * 100_000).encode() + b"</urlset>",
    "root tag is over": lambda: b"<urlset" + b"".join(b' xmlns:a%d="u"' % n for n in range(20_000)) + b">",
    "layers of gzip": lambda: nested_gzip(WHOLE.encode(), 4),
    "gzip bomb": lambda: gzip.compress(ROOT) + gzip.compress(b"\n" * (10 << 20)) * 1000,
    "like a gzip bomb": lambda: gzip.compress(gzip.compress(ROOT) + gzip.compress(b" \n" * (5 << 20)) * 1000),
    "line or entry is over": lambda: ROOT + b"<url><loc>" + b"a" * LONG,
    "entry is over 16 MiB": lambda: ROOT + b"<!-- <" + b"a" * LONG,
    "one line or entry": lambda: A.encode() + b"a" * LONG,
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_no_sitemap_or_past_a_limit_is_refused_quickly(message):
    data = REFUSED[message]()
    started = time.process_time()
    with pytest.raises(SourceError, match=message):
        locs(data)
    assert time.process_time() - started < 5


def test_an_empty_unknown_element_is_carried_wherever_it_stands():
    entries = ["{loc}<m:mobile/>", "{loc}", "<m:mobile/>{loc}", "{loc}<m:tablet/>", "{loc}<m:mobile/>\n<m:mobile/> "]
    body = "".join(f"<url>{entry.format(loc=f'<loc>{BASE}/{n}</loc>')}</url>" for n, entry in enumerate(entries))
    pages = sitemill.read(f'<urlset xmlns="{NS}" xmlns:m="urn:m">{body}</urlset>'.encode())
    mobile, tablet = '<m:mobile xmlns:m="urn:m"/>', '<m:tablet xmlns:m="urn:m"/>'
    assert [page.extra for page in pages] == [mobile, None, mobile, tablet, mobile * 2]
    assert pages.report.findings == []
