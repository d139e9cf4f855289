"""Media types: how sitemap files are labelled, and which types are not pages."""

CACHE_CONTROL = "public, max-age=300"


def content_type(name: str) -> str:
    if name.endswith(".gz"):
        return "application/gzip"  # And no Content-Encoding, or clients would unpack it under its .gz name.
    return "text/plain; charset=utf-8" if name.endswith(".txt") else "application/xml"


# Media types that are parts of pages. Engines index PDF and office files as documents, so those are not here.
ASSET_TYPES = (
    r"(?i)^(?:(?:image|audio|video|font)/[\w.+-]+|text/(?:css|javascript)|application/(?:x-)?"
    r"(?:(?:java|ecma)script|(?:\w+\+)?json|(?:rss\+|atom\+)?xml|font[\w-]*|g?zip|wasm|octet-stream)|text/xml) *(?:;|$)"
)
