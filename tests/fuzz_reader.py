"""Fuzzes the reader: pip install atheris, then python tests/fuzz_reader.py CORPUS_FOLDER -max_total_time=600.

Any input must give entries or a SourceError, with rows that add up. A well-formed urlset must give lxml's addresses.
"""

import sys

import atheris
from lxml import etree

with atheris.instrument_imports(include=["sitemill"]):
    import sitemill._jobs.read
    import sitemill._sources.feeds

NS = "{http://www.sitemaps.org/schemas/sitemap/0.9}"


def locs_by_lxml(data):
    """None unless the input is a urlset that leaves no room for opinion."""
    try:
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True))
    except etree.XMLSyntaxError:
        return None
    if root.tag != NS + "urlset" or root.getroottree().docinfo.doctype or (root.text or "").strip():
        return None
    locs = []
    for url in root:
        found = url.findall(NS + "loc")
        if url.tag != NS + "url" or len(found) != 1 or len(found[0]) or (url.tail or "").strip():
            return None
        locs.append((found[0].text or "").strip())
    return locs if all(loc and loc.isprintable() and "\ufffd" not in loc for loc in locs) else None


def read_one(data):
    entries = sitemill.read(data, follow=False)
    try:
        locs = [page.loc for page in entries]
    except sitemill.SourceError:
        locs = None
    else:
        assert entries.report.written == len(locs)
        assert all(loc and "\n" not in loc for loc in [*locs, *(child.loc for child in entries.children)])
    expected = locs_by_lxml(data)
    assert not expected or locs == expected, (locs, expected)


if __name__ == "__main__":
    atheris.Setup(sys.argv, read_one)
    atheris.Fuzz()
