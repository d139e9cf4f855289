"""`check` against the XSDs and real files, in both directions."""

import copy
import json
from datetime import UTC, datetime

import pytest
from lxml import etree
from support import BASE, schema, shared, sitemapindex

import sitemill

NOW = datetime(2026, 3, 2, tzinfo=UTC)
VALUES = [
    *("", " ", "null", "x", "0", "-1", "1.5", "6", "0,5", "1e0", "28801", "yes", "Yes", "yEs", "true", " no", "DAILY"),
    *(
        "2026-02-30",
        "2026-03",
        "2026-03-01T10:20Z",
        "2026-03-01 10:20:30Z",
        "2026-03-01T10:20:30+0100",
        "en_US",
        "Allow",
    ),
    *(
        "de,fr",
        "x" * 101,
        "x" * 2049,
        f"{BASE}/[a]",
        f"{BASE}/%",
        f"{BASE}/a#b#c",
        f"{BASE}/a#%",
        "http://a.b/",
        "a/b c",
    ),
]
RARE_TAGS = {
    "<video:view_count>": '<video:content_segment_loc duration="9">https://example.com/1.mp4</video:content_segment_loc>',
    "<video:family_friendly>": "<video:category>Food</video:category>",
    "<video:requires_subscription>": '<video:gallery_loc title="All">https://example.com/all</video:gallery_loc>'
    '<video:price currency="EUR" type="rent" resolution="HD">1.99</video:price>',
    "<video:platform ": "<video:tvshow><video:show_title>Cups</video:show_title>"
    "<video:video_type>full</video:video_type>"
    "<video:season_number>1</video:season_number><video:premier_date>2026-01-01</video:premier_date></video:tvshow>",
    "</video:video>": '<video:id type="url">https://example.com/id</video:id>',
    "</image:image>": "<image:caption>A cup</image:caption><image:license>https://example.com/l</image:license>",
    "<news:publication_date>": "<news:access>Subscription</news:access><news:genres>Blog, OpEd</news:genres>",
    "</news:news>": "<news:keywords>cups</news:keywords><news:stock_tickers>NYSE:CUP</news:stock_tickers>",
}
INDEX = sitemapindex(f"{BASE}/a.xml").replace("</loc>", "</loc><lastmod>2026-03-01</lastmod>")


def valid_urlset(rare):
    text = shared("schemas/sample-valid.xml").read_text("utf-8")
    for place, tags in RARE_TAGS.items() if rare else ():
        text = text.replace(place, tags + place)
    return text.encode()


def changes(element):
    parent = element.getparent()
    yield lambda each: each.getparent().remove(each)
    yield lambda each: each.addnext(copy.deepcopy(each))
    yield lambda each: each.getparent().insert(0, each)
    yield lambda each: each.getparent().append(each)
    yield lambda each: setattr(each, "tag", each.tag + "s")
    yield lambda each: setattr(each, "tag", "{urn:other}" + etree.QName(each).localname)
    yield lambda each: setattr(each, "tail", "stray")
    yield lambda each: each.set("odd", "1")
    yield lambda each: etree.SubElement(each, each.tag)
    if parent.getparent() is not None:
        yield lambda each: each.getparent().addnext(each)
    if not len(element):
        yield lambda each: setattr(each, "text", f" {each.text or ''} ")
    for value in VALUES if not len(element) else ():
        yield lambda each, value=value: setattr(each, "text", value)
    for name in element.attrib:
        yield lambda each, name=name: each.attrib.pop(name)
        for value in (*VALUES, f" {element.get(name)}"):
            yield lambda each, name=name, value=value: each.set(name, value)


def rejected_mutants(document, xsd):
    original = etree.fromstring(document)
    xsd.assertValid(original)
    for place, element in list(enumerate(original.iter()))[1:]:
        for change in changes(element):
            mutant = copy.deepcopy(original)
            change(list(mutant.iter())[place])
            text = etree.tostring(mutant)
            if not xsd.validate(etree.fromstring(text)) and len(mutant):  # A news file may be empty.
                yield text, xsd.error_log[0].message


@pytest.mark.parametrize("kind", ["usual", "rare", "index"])
def test_whatever_the_xsd_rejects_is_found(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("sitemill._jobs.check.SAMPLES", 100_000)
    document = INDEX.encode() if kind == "index" else valid_urlset(kind == "rare")
    always = ["loc-duplicate", "child-not-checked"]
    assert not sitemill.check(document, now=NOW, ignore=always).findings
    mutants = list(rejected_mutants(document, schema("siteindex.xsd" if kind == "index" else "all.xsd")))
    files = {tmp_path / f"{number}.xml": why for number, (_, why) in enumerate(mutants)}
    for file, (mutant, _) in zip(files, mutants, strict=True):
        file.write_bytes(mutant)
    report = sitemill.check(list(files), now=NOW, ignore=always)
    flagged = {sample.source for finding in report.findings for sample in finding.samples}
    assert len(files) > 40
    missed = [f"{file.name}: {why}" for file, why in files.items() if str(file) not in flagged]
    assert not missed, "\n".join(missed)


def test_other_spellings_that_the_xsd_allows_are_no_errors():
    text = valid_urlset(rare=True).decode()
    for old, new in {
        "0.8<": "0.30000000000000004<",
        "<loc>": "<loc>\n  ",
        "10:20:30+01:00": "10:20:30.1234567891-00:00",
        ">yes<": ">YES<",
        "4.5<": " +.5 <",
        ">17<": ">0017<",
        "Pouring a cup": "<![CDATA[Pouring <a> cup]]>",
        "A cup<": "<",
        "v=pour": "v=pour#!t=10",
        "de-CH": "ZH-hant-tw",
    }.items():
        assert old in text
        text = text.replace(old, new)
    schema().assertValid(etree.fromstring(text.encode()))
    assert not sitemill.check(text.encode(), now=NOW).findings


# Model-labelled: each was compared with the file and with the protocol.
TRUE_ERRORS = {
    "adv-images.xml": {"image-value-invalid"},  # A licence that is not an address.
    "adv-news.xml": {"value-format"},  # The language en-US.
    "cc-index-without-loc.xml": {"xml-stray-content"},
    "cc-news.xml": {"news-incomplete"},  # An empty name.
    "cc-video-tvshow.xml": {"value-format"},  # A time without seconds.
    "cc-wrong-namespace.xml": {"namespace-wrong"},
    "hugo-empty.xml": {"sitemap-empty"},
    "hugo-hreflang-relative.xml": {"loc-relative", "hreflang-value-invalid"},
    "hugo-index-relative.xml": {"loc-relative", "child-missing"},
    "hugo-rss-chinese.xml": {"loc-relative"},
    "jekyll-relative-locs.xml": {"loc-relative"},
    "sjs-all-tags-cdata.xml": {"loc-illegal-character", "hreflang-value-invalid"},
    "sjs-all-tags.xml": {"loc-illegal-character", "hreflang-value-invalid"},
    "sjs-index-cdata.xml": {"xml-stray-content"},
    "sjs-index-unknown-tag.xml": {"xml-stray-content"},
    "traf-feed.atom": {"loc-missing"},  # An entry with no alternate link.
}


def test_real_files_get_no_false_errors():
    for file in json.loads(shared("corpus/real/manifest.json").read_text("utf-8")):
        report = sitemill.check(shared("corpus/real") / file["file"])
        errors = {finding.rule for finding in report.findings if finding.severity == "error"}
        if file["well_formed"]:
            assert errors == TRUE_ERRORS.get(file["file"], set()), file["file"]
        else:
            assert errors, file["file"]
