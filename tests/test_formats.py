"""Text and feeds, read by parsers that owe nothing to sitemill."""

import time
from pathlib import Path

import feedparser
import pytest
from support import BASE

import sitemill
from sitemill import Page, Video

VIDEO = Video(
    *("/t.jpg", "Tea & <cake>", "Brewing", "/v.mp4?a=1&b=2", "/embed", 90, "2040-01-01"),
    tags=["tea", "cake"],
    restriction="DE FR",
    restriction_relationship="deny",
)
PAGES = [
    Page("/old", "2026-01-01", videos=[VIDEO]),
    Page("/undated"),
    Page("/tea & 'cake'", "2026-03-01T10:20:30+01:00", title="Tea & café", videos=[VIDEO]),
    Page("/middle", "2026-02-01"),
]
NEWEST = f"{BASE}/tea%20&%20'cake'"


def built(kind, **options):
    report = sitemill.build(PAGES, "out", base_url=BASE, format=kind, **options)
    [file] = report.files
    return Path("out", file.name).read_bytes(), file, {finding.rule for finding in report.findings}


def test_text_holds_addresses_and_nothing_else():
    data, file, rules = built("txt")
    assert data.decode() == f"{BASE}/old\n{BASE}/undated\n{NEWEST}\n{BASE}/middle\n"
    assert (file.name.endswith(".txt"), rules) == (True, {"format-cannot-carry"})


@pytest.mark.parametrize(
    ("kind", "version", "others"),
    [
        ("rss", "rss20", ["/middle", "/old", "/undated"]),
        ("atom", "atom10", ["/middle", "/old"]),
        ("mrss", "rss20", ["/old"]),
    ],
)
def test_a_feed_parses_cleanly_with_the_newest_first(kind, version, others):
    hub = "https://hub.example/?a=1&b=2"
    data, file, rules = built(kind, hub=hub, feed_title="Tea & more")
    parsed = feedparser.parse(data)
    assert (parsed.bozo, parsed.version, parsed.feed.title) == (False, version, "Tea & more")
    assert {("hub", hub), ("self", file.url)} <= {(link.rel, link.href) for link in parsed.feed.links}
    assert [entry.link for entry in parsed.entries] == [NEWEST, *(BASE + path for path in others)]
    first = parsed.entries[0]
    moment = first.updated_parsed if kind == "atom" else first.published_parsed
    assert (first.title, first.id, time.strftime("%F %T", moment)) == ("Tea & café", NEWEST, "2026-03-01 09:20:30")
    assert ("feed-unfit" in rules, "format-cannot-carry" in rules) == (kind != "rss", kind != "mrss")
    assert [page.loc for page in sitemill.read(data)] == [entry.link for entry in parsed.entries]


def test_a_full_feed_keeps_the_newest():
    data, _, rules = built("rss", max_urls=2)
    assert [entry.link for entry in feedparser.parse(data).entries] == [NEWEST, f"{BASE}/middle"]
    assert "feed-older-page" in rules


def test_media_rss_describes_the_video():
    entry = feedparser.parse(built("mrss")[0]).entries[0]
    [content] = entry.media_content
    assert (content["url"], content["medium"], content["duration"]) == (f"{BASE}/v.mp4?a=1&b=2", "video", "90")
    assert (entry.media_thumbnail[0]["url"], entry.media_player["url"]) == (f"{BASE}/t.jpg", f"{BASE}/embed")
    assert entry.media_restriction == {"type": "country", "relationship": "deny", "content": ["de", "fr"]}
    assert (entry.media_keywords, entry.validity_end) == ("tea, cake", "2040-01-01")


@pytest.mark.parametrize("options", [{"hub": "https://hub.example/"}, {"format": "rss", "changes": "changes.jsonl"}])
def test_an_option_that_does_not_fit_the_format_is_refused(options):
    with pytest.raises(sitemill.OptionError, match=r"--hub|--changes"):
        sitemill.build(PAGES, "out", base_url=BASE, **options)
