"""How sitemap files are labelled, by a bucket and by the serving apps alike."""

CACHE_CONTROL = "public, max-age=300"


def content_type(name: str) -> str:
    if name.endswith(".gz"):
        return "application/gzip"  # And no Content-Encoding, or clients would unpack it under its .gz name.
    return "text/plain; charset=utf-8" if name.endswith(".txt") else "application/xml"
