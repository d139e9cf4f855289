"""Sitemaps from public repositories, and inputs modelled on bug reports."""

import json
import re

import pytest
from support import SHARED, shared

import sitemill


def listed_in(path):
    """Where the corpus is absent, one case stands in, to be skipped."""
    return (
        json.loads((SHARED / path).read_text()) if (SHARED / path).exists() else [{"file": "", "id": "", "job": "read"}]
    )


def locs_of(entries):
    return [page.loc for page in [*entries, *entries.children]]


@pytest.mark.parametrize("facts", listed_in("corpus/real/manifest.json"), ids=lambda facts: facts["file"])
def test_real_file_matches_its_manifest(facts):
    entries = sitemill.read(shared("corpus/real") / facts["file"], follow=False)
    pages, locs = list(entries), locs_of(entries)
    assert len(locs) + (entries.report.skipped if facts["entries"] else 0) == facts["entries"]
    assert len(set(locs)) == facts["distinct_locs"]
    assert sum(bool(re.match(r"https?://[\w.-]+(/|$)", loc)) for loc in locs) == facts["valid_locs"]
    assert (locs[:1], locs[-1:]) == (([facts["first_loc"]], [facts["last_loc"]]) if locs else ([], []))
    assert bool(entries.children) == (facts["kind"] == "index")
    assert not (pages and entries.children)
    assert sum(len(page.images) for page in pages) == facts["images"]
    assert sum(len(page.videos) for page in pages) == facts["videos"]
    assert sum(page.news is not None for page in pages) == facts["news"]
    assert sum(bool(link.hreflang) for page in pages for link in page.alternates) == facts["alternates"]
    if not facts["well_formed"]:
        assert entries.report.total("error")


@pytest.mark.parametrize(
    "case", [case for case in listed_in("corpus/reports/cases.json") if case["job"] == "read"], ids=lambda c: c["id"]
)
def test_reported_fault_is_read_right(case):
    entries = sitemill.read(shared("corpus/reports") / case["input_file"], follow=False)
    assert locs_of(entries) == case["expected_locs"]
    assert entries.report.skipped == case["expected_skipped"]
    if case["expected_lastmods"]:
        assert [page.lastmod for page in entries] == case["expected_lastmods"]
