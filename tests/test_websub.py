from pathlib import Path
from urllib.parse import parse_qs

import pytest
from engines import offline_and_quick  # noqa: F401
from support import run, serving, urlset

import sitemill
from sitemill._io import guard


@pytest.fixture
def notices(site):
    """What the hubs at /hub and /hub2 were told."""
    told = []

    def hub(request):
        form = parse_qs(request.body.decode())
        kind = (request.command, request.headers["Content-Type"], form.pop("hub.mode", None), list(form))
        if kind != ("POST", "application/x-www-form-urlencoded", ["publish"], ["hub.url"]):
            return 400, {}, "Bad request"
        told.extend((request.path, url) for url in form["hub.url"])
        return 204, {}, ""

    site.routes |= {"/hub": hub, "/hub2": hub}
    return told


def atom(*hubs):
    links = "".join(f'<link rel="hub" href="{hub}"/>' for hub in hubs)
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{links}<entry><link rel="hub" href="/no"/></entry></feed>'


@pytest.mark.parametrize("format", ["rss", "atom"])
def test_the_hub_of_a_built_feed_is_told_its_self_link(site, notices, format):
    pages = [sitemill.Page("/a", "2026-01-01")]
    sitemill.build(pages, "out", base_url=site.url, format=format, hub=f"{site.url}/hub", no_index=True)
    site.routes["/alias"] = Path("out/sitemap.xml").read_bytes()
    assert run("submit", "websub", f"{site.url}/alias").exit_code == 0
    assert notices == [("/hub", f"{site.url}/sitemap.xml")]


def test_link_headers_come_first(site, notices):
    links = '</hub2>; title="a"; rel="hub other", <https://example.com/f?a=1,2&b>; rel=self'
    site.routes["/feed"] = (200, {"Link": links}, atom("/hub"))
    sitemill.submit_websub(f"{site.url}/feed")
    assert notices == [("/hub2", "https://example.com/f?a=1,2&b")]


def test_every_hub_is_told_even_if_one_fails(site, notices):
    site.routes["/feed"] = atom("/hub", "/gone", "/hub2")
    result = run("submit", "websub", f"{site.url}/feed")
    assert (result.exit_code, len(notices), "2 of 3 notices" in result.stderr) == (2, 2, True)


def test_a_given_hub_with_backing_off_and_a_dry_run(site, notices):
    failures, hub = [(429, {}, ""), (503, {}, "")], site.routes["/hub"]
    site.routes["/hub"] = lambda request: failures.pop() if failures else hub(request)
    arguments = ("submit", "websub", "https://example.com/feed.xml", "--endpoint", f"{site.url}/hub")
    assert (run(*arguments, "--dry-run").stderr.startswith("Would tell"), site.requests) == (True, [])
    assert (run(*arguments).exit_code, notices) == (0, [("/hub", "https://example.com/feed.xml")])


@pytest.mark.parametrize(
    ("feed", "advice"),
    [
        (urlset("https://example.com/"), "not well-formed RSS or Atom"),
        ('<!DOCTYPE feed [<!ENTITY h "/hub">]>' + atom("&h;"), "not well-formed RSS or Atom"),
        (atom(), "--hub"),
        (atom("file:///hub"), "not a public web address"),
        (atom(*range(11)), "over 10 hubs"),
        ((404, {}, ""), "HTTP 404"),
    ],
)
def test_unfit_feeds(site, notices, feed, advice):
    site.routes["/feed"] = feed
    result = run("submit", "websub", f"{site.url}/feed")
    assert (result.exit_code, advice in result.stderr, notices) == (2, True, [])


def test_a_feed_cannot_lead_to_another_private_server(site):
    with serving() as other:
        site.routes["/feed"] = atom(other.url)
        assert (guard.REFUSAL in run("submit", "websub", f"{site.url}/feed").stderr, other.requests) == (True, [])
