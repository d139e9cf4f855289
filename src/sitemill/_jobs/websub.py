"""Telling WebSub hubs that a feed has changed."""

import contextlib
from collections.abc import Iterable
from urllib.parse import urlencode

import ada_url
from lxml import etree

from .._io.http import Client
from .._io.link_header import header_links
from .._io.streams import unpack
from .._model import limits
from .._model.errors import SourceError, SubmitError
from .._model.text import redact
from .submitting import absolute, exchange, refused

_MAX_HUBS = 10
_ATOM_LINK = "{http://www.w3.org/2005/Atom}link"
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_ADVICE = {
    400: "Check that the feed is public and that its rel=self link is its own address.",
    401: "This hub takes only registered publishers; name another with build --hub.",
    403: "This hub does not take this feed; name another with build --hub.",
    429: "The hub wants fewer calls; try again later.",
}


def submit_websub(
    feeds: str | Iterable[str], *, endpoint: str | None = None, dry_run: bool = False
) -> list[tuple[str, str]]:
    """Notify `endpoint`, or else every hub that each feed names. Returns (hub, feed) for each notice."""
    urls = [absolute(feed, "a feed").href for feed in ([feeds] if isinstance(feeds, str) else feeds)]
    with contextlib.closing(Client()) as client:
        found = [[(client.trust(endpoint), url)] if endpoint else _discover(client, url) for url in urls]
        notices = list(dict.fromkeys(notice for each in found for notice in each))
        failures = []
        for hub, topic in [] if dry_run else notices:
            try:
                _notify(client, hub, topic)
            except SubmitError as error:  # The other hubs still have subscribers to tell.
                failures.append(error)
    if failures:
        told = len(notices) - len(failures)
        raise SubmitError(f"{failures[0]}{f' {told} of {len(notices)} notices went out.' if told else ''}")
    return [(redact(hub), redact(topic)) for hub, topic in notices]


def _notify(client: Client, hub: str, topic: str) -> None:
    form = urlencode({"hub.mode": "publish", "hub.url": topic}).encode()
    response, said = exchange(client, "the hub", "POST", hub, headers=_FORM, data=form)
    if not response.ok:
        raise refused(f"The hub {redact(hub)}", response.status, said, _ADVICE.get(response.status))


def _discover(client: Client, url: str) -> list[tuple[str, str]]:
    try:
        response = client.get(client.trust(url), most=limits.MAX_BYTES)
        if not response.ok:
            raise SourceError(f"HTTP {response.status}")
        in_feed = _feed_links(unpack(response.body.read(), limits.MAX_BYTES))
    except SourceError as error:
        raise SubmitError(f"cannot read the feed {redact(url)}: {error}") from None
    links = header_links(", ".join(response.all("Link")))
    in_headers = [(rel, link["href"]) for link in links for rel in link.get("rel", "").lower().split()]

    def targets(relation: str) -> list[str]:
        """WebSub has the headers looked at first."""
        named = [href for rel, href in in_headers if rel == relation] or [h for rel, h in in_feed if rel == relation]
        try:
            return [absolute(ada_url.join_url(response.url, href), "it").href for href in named]
        except ValueError:
            raise SubmitError(f"the rel={relation} link of {redact(url)} is not a public web address") from None

    hubs = targets("hub")
    if not hubs:
        raise SubmitError(f"{redact(url)} names no hub; build it with --hub https://pubsubhubbub.appspot.com/")
    if len(hubs) > _MAX_HUBS:
        raise SubmitError(f"{redact(url)} names over {_MAX_HUBS} hubs; choose one with --endpoint")
    topic = (targets("self") or [url])[0]  # The address under which subscribers signed up.
    return [(hub, topic) for hub in hubs]


def _feed_links(content: bytes) -> list[tuple[str, str]]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        root = None if b"<!ENTITY" in content.replace(b"\0", b"") else etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None or etree.QName(root).localname not in ("rss", "feed"):
        raise SourceError("it is not well-formed RSS or Atom; for sitemaps, use robots.txt, Search Console or IndexNow")
    links = [*root.iterfind(_ATOM_LINK), *root.iterfind(f"channel/{_ATOM_LINK}")]
    return [(link.get("rel", ""), link.get("href", "")) for link in links if link.get("href")]
