"""RSS 2.0, Media RSS and Atom."""

import polars as pl

from .._clean.dates import instants
from .._clean.urls import origin_of
from .._model.extensions import VIDEOS
from .._rows.batch import optional
from .format import FileFacts, Format
from .items import joined_per_row, read_items
from .markup import DECLARATION, concatenated, element, escape, escaped, marker

_ATOM = "http://www.w3.org/2005/Atom"
_LOC = escaped(pl.col("loc"))


def _attribute(name: str, value: pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.lit(f' {name}="'), escaped(value), pl.lit('"'))


class _Feed(Format):
    is_feed = True
    carries = frozenset(["loc", "lastmod", "title"])

    def _title(self, facts: FileFacts) -> str:
        return escape(self.options.feed_title or origin_of(facts.url).rpartition("/")[2] or "Pages")

    def _links(self, tag: str, facts: FileFacts) -> str:
        links = {"self": facts.url, "hub": self.options.hub}
        return "".join(f'<{tag} rel="{rel}" href="{escape(url)}"/>\n' for rel, url in links.items() if url)

    def _entry_title(self, rows: pl.DataFrame) -> pl.Expr:
        return element("title", escaped(optional(rows, "title").fill_null(pl.col("loc"))))


class Rss(_Feed):
    tail = "</channel>\n</rss>\n"
    _namespaces = f'xmlns:atom="{_ATOM}"'

    def entries(self, rows: pl.DataFrame, *more: pl.Expr) -> pl.Series:
        parts = [self._entry_title(rows), element("link", _LOC), element("guid", _LOC)]
        if "lastmod" in rows.columns:
            parts.append(element("pubDate", pl.lit(instants(rows["lastmod"]).dt.to_string("%a, %d %b %Y %T GMT"))))
        return rows.select(concatenated("<item>", *parts, *more, "</item>")).to_series()

    def head(self, facts: FileFacts) -> str:
        title = self._title(facts)
        return (
            f'{DECLARATION}{marker(facts.set_name)}<rss version="2.0" {self._namespaces}>\n<channel>\n'
            f"<title>{title}</title>\n<link>{escape(origin_of(facts.url))}/</link>\n"
            f"<description>{title}</description>\n{self._links('atom:link', facts)}"
        )


class MediaRss(Rss):
    carries = Rss.carries | {"videos"}
    _namespaces = (
        f'{Rss._namespaces} xmlns:media="http://search.yahoo.com/mrss/" xmlns:dcterms="http://purl.org/dc/terms/"'
    )

    def entries(self, rows: pl.DataFrame, *more: pl.Expr) -> pl.Series:
        markup = rows.with_columns(optional(rows, "videos"))["videos"]
        videos = read_items(VIDEOS, markup)
        if not videos.height:
            return markup

        def value(name: str) -> pl.Expr:
            return optional(videos, name)

        content = concatenated(
            '<media:content medium="video"',
            _attribute("url", value("content_loc")),
            _attribute("duration", value("duration")),
            ">",
            "<media:player" + _attribute("url", value("player_loc")) + "/>",
            element("media:title", escaped(value("title"))),
            element("media:description", escaped(value("description"))),
            "<media:thumbnail" + _attribute("url", value("thumbnail_loc")) + "/>",
            element("media:keywords", escaped(value("tags")).str.replace_all("\n", ", ")),
            '<media:restriction type="country"'
            + _attribute("relationship", value("restriction_relationship"))
            + (">" + value("restriction") + "</media:restriction>"),
            element("dcterms:valid", "end=" + value("expiration_date") + "; scheme=W3C-DTF"),
            "</media:content>",
        )
        media = joined_per_row(videos["at"], videos.select(content).to_series(), rows.height)
        return super().entries(rows, pl.lit(media)).zip_with(media.is_not_null(), media)


class Atom(_Feed):
    tail = "</feed>\n"

    def entries(self, rows: pl.DataFrame) -> pl.Series:
        day = optional(rows, "lastmod")
        updated = pl.when(day.str.len_bytes() == 10).then(day + "T00:00:00Z").otherwise(day)
        link = "<link" + _attribute("href", pl.col("loc")) + "/>"
        inner = pl.concat_str(element("id", _LOC), self._entry_title(rows), link, element("updated", updated))
        return rows.select(element("entry", inner)).to_series()

    def head(self, facts: FileFacts) -> str:
        title, updated = self._title(facts), facts.newest or "1970-01-01"
        return (
            f'{DECLARATION}{marker(facts.set_name)}<feed xmlns="{_ATOM}">\n<id>{escape(facts.url)}</id>\n'
            f"<title>{title}</title>\n<updated>{updated if 'T' in updated else updated + 'T00:00:00Z'}</updated>\n"
            f"<author><name>{title}</name></author>\n{self._links('link', facts)}"
        )
