"""Rules about what a page says of itself, and how a site delivers pages and sitemaps."""

from .rule import Rule, entry


def _site(response: str, more: str = "") -> str:
    return f"{entry(more=more)}\n--- a\n{response}"


_LIVE = "check --live"
_CRAWL = "check --crawl"
_GOOD = _site("<title>Tea</title>")
_ENGLISH = '<xhtml:link rel="alternate" hreflang="en" href="https://example.com/a"/>'
_ROBOTS = f"{_GOOD}\n--- robots.txt\n"
_NAMED = f"{_ROBOTS}Sitemap: https://example.com/sitemap.xml"
_LINKED = f'{_GOOD}\n--- index.html\n<a href="/a">Tea</a>'

# fmt: off
RULES = (
    Rule("page-error", "error", "exclude", "The page answers with an error, or is an error page.",
         "Restore it or remove it from the sitemap.", _site("HTTP 404"), _GOOD, _LIVE),
    Rule("page-unknown", "warning", "keep", "The page timed out or answered 429 or 5xx, so its state is unknown.",
         "Try again later, or with fewer --connections.", _site("HTTP 503\nRetry-After: 0"), _GOOD, _LIVE),
    Rule("page-redirects", "error", "exclude", "The page redirects.",
         "List the address that it ends at.", _site("HTTP 301\nLocation: /b"), _GOOD, _LIVE),
    Rule("page-noindex", "error", "exclude", "The page asks not to be indexed.",
         "Remove the noindex, or remove the page from the sitemap.", _site('<meta name="robots" content="noindex">'),
         _GOOD, _LIVE),
    Rule("page-canonical-elsewhere", "error", "exclude", "The page names another address as its canonical one.",
         "List the canonical address.", _site('<link rel="canonical" href="/b">'),
         _site('<link rel="canonical" href="/a">'), _LIVE),
    Rule("page-blocked", "error", "exclude", "robots.txt blocks the page.",
         "Allow it, or remove it from the sitemap.", f"{_ROBOTS}User-agent: *\nDisallow: /a", _NAMED, _LIVE),
    Rule("page-not-a-document", "warning", "exclude", "The address is an image, script or other asset.",
         "List pages and documents; images belong in a page's image tags.", _site("HTTP 200\nContent-Type: image/png"),
         _GOOD, _LIVE),
    Rule("page-hreflang-differs", "warning", "keep", "The page's own hreflang links disagree with the sitemap's.",
         "Make them equal, or keep only one of the two.",
         _site('<link rel="alternate" hreflang="en" href="/b">', _ENGLISH),
         _site('<link rel="alternate" hreflang="en" href="/a">', _ENGLISH), _LIVE),
    Rule("page-not-listed", "warning", "keep", "An indexable page is linked on the site but is not in the sitemap.",
         "Add it to the sitemap.", _LINKED, f"{entry('https://example.com/')}\n{_LINKED}", _CRAWL),
    Rule("page-orphan", "warning", "keep", "The sitemap lists a page that no link on the site leads to.",
         "Link to it, or remove it.", f"{_GOOD}\n--- index.html\n<title>Home</title>", _LINKED, _CRAWL),
    Rule("crawl-incomplete", "warning", "keep", "A limit or an outage cut the crawl short.",
         "Raise --max-pages or --max-depth, block the trap in robots.txt, or try again later.", _LINKED,
         f"{_GOOD}\n--- index.html\n<title>Home</title>", f"{_CRAWL} --max-pages 1"),
    Rule("sitemap-redirects", "warning", "keep", "The sitemap's own address redirects.",
         "Submit and list the address that it ends at.", f"HTTP 301\nLocation: /b.xml\n--- b.xml\n{entry()}",
         _GOOD, _LIVE),
    Rule("sitemap-content-type", "warning", "keep", "The sitemap is served with a content type that does not fit it.",
         "Serve application/xml, text/plain or application/gzip.", f"HTTP 200\nContent-Type: text/html\n\n{_GOOD}",
         _GOOD, _LIVE),
    Rule("sitemap-double-gzip", "error", "repair", "The sitemap is compressed twice.",
         "Serve .gz files without Content-Encoding.", f"gzip gzip {entry()}", f"gzip {entry()}"),
    Rule("sitemap-blocked", "error", "keep", "robots.txt blocks the sitemap itself.",
         "Allow its path.", f"{_ROBOTS}User-agent: *\nDisallow: /sitemap", _NAMED, _LIVE),
    Rule("sitemap-not-in-robots", "warning", "keep", "robots.txt does not name the sitemap.",
         "Add it with sitemill robots.", f"{_ROBOTS}User-agent: *\nDisallow:", _NAMED, _LIVE),
    Rule("robots-unreachable", "error", "keep", "robots.txt answers 429 or 5xx, which makes engines stop crawling.",
         "Make it answer 200 or 404.", f"{_ROBOTS}HTTP 503\nRetry-After: 0", _NAMED, _LIVE),
)
