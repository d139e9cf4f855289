"""Knowing a sitemap by its first bytes, and its address in another generator's spelling."""

import re
from urllib.parse import unquote

_KINDS = {b"sitemapindex": "index", b"urlset": "urlset", b"rss": "feed", b"feed": "feed", None: "text"}
_ROOT = rb"<(?:[\w.-]+:)?(sitemapindex|urlset|rss|feed)[\s>/]"
_ANYWHERE = re.compile(_ROOT + rb"|\A\W*https?://")
_AT_THE_START = re.compile(rb"(?s)\A(?:\xef\xbb\xbf)?(?:https?://|(?:\s|<\?.*?\?>|<!--.*?-->)*+" + _ROOT + b")")


def kind_of(head: bytes, strictly: bool = False) -> str | None:
    """index, urlset, feed or text. Unless `strictly`, it may be UTF-16 or have anything before its root."""
    found = _AT_THE_START.match(head) if strictly else _ANYWHERE.search(head.replace(b"\0", b""))
    return _KINDS[found[1]] if found else None


def loose_address(url: str) -> str:
    """Without its scheme, "www.", the host's capitals and any escapes."""
    return unquote(re.sub(r"(?i)^(?:https?:)?//(?:www\.)?([^/]*)", lambda origin: origin[1].lower(), url))
