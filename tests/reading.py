"""What the tests of reading share."""

import io

from support import NS

import sitemill

NAMESPACES = (
    f'xmlns="{NS}" xmlns:xhtml="http://www.w3.org/1999/xhtml"'
    ' xmlns:image="http://www.google.com/schemas/sitemap-image/1.1"'
    ' xmlns:video="http://www.google.com/schemas/sitemap-video/1.1"'
    ' xmlns:news="http://www.google.com/schemas/sitemap-news/0.9"'
)
A, B, C, D = (f"https://example.com/{name}" for name in "abcd")


class Trickle(io.BytesIO):
    """A stream that gives a few bytes at a time, as a pipe may."""

    def __init__(self, data, step):
        super().__init__(data)
        self.step = step

    def read(self, _=-1):
        return super().read(self.step)


def url(loc, more=""):
    return f"<url><loc>{loc}</loc>{more}</url>"


def document(*entries):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<urlset {NAMESPACES}>\n' + "\n".join(entries) + "\n</urlset>\n"


def locs(source, **options):
    return [page.loc for page in sitemill.read(source, **options)]


def dated(source, **options):
    return [(page.loc, page.lastmod) for page in sitemill.read(source, **options)]


def rules(report):
    return {finding.rule: finding.count for finding in report.findings}
