"""A page as Python users write and read it. The pipeline itself never makes one object per row."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date


@dataclass(slots=True)
class Alternate:
    """Another version of a page: a translation (`hreflang`) or a separate mobile URL (`media`)."""

    href: str
    hreflang: str | None = None
    media: str | None = None
    rel: str | None = "alternate"


@dataclass(slots=True)
class Image:
    """An image on a page. Google reads only `loc`; the other tags are deprecated but carried."""

    loc: str
    caption: str | None = None
    geo_location: str | None = None
    title: str | None = None
    license: str | None = None
    extra: str | None = None


@dataclass(slots=True)
class Video:
    """A video on a page. It needs `content_loc` or `player_loc`.

    `segments`, `prices`, `tvshow` and `ids` hold deprecated elements as XML, and `extra` holds unknown ones.
    """

    thumbnail_loc: str
    title: str
    description: str
    content_loc: str | None = None
    player_loc: str | None = None
    duration: int | str | None = None
    expiration_date: date | str | None = None
    rating: float | str | None = None
    view_count: int | str | None = None
    publication_date: date | str | None = None
    tags: Sequence[str] = ()
    family_friendly: bool | str | None = None
    restriction: str | None = None
    restriction_relationship: str | None = None
    requires_subscription: bool | str | None = None
    uploader: str | None = None
    uploader_info: str | None = None
    platform: str | None = None
    platform_relationship: str | None = None
    live: bool | str | None = None
    player_loc_allow_embed: bool | str | None = None
    player_loc_autoplay: str | None = None
    category: str | None = None
    gallery_loc: str | None = None
    gallery_loc_title: str | None = None
    segments: str | None = None
    prices: str | None = None
    tvshow: str | None = None
    ids: str | None = None
    extra: str | None = None


@dataclass(slots=True)
class News:
    """A news article. `name` and `language` are the publication's."""

    name: str
    language: str
    publication_date: date | str
    title: str
    access: str | None = None
    genres: str | None = None
    keywords: str | None = None
    stock_tickers: str | None = None
    extra: str | None = None


@dataclass(slots=True)
class Page:
    """One entry of a sitemap. `read` gives every value as the text that was written."""

    loc: str
    lastmod: date | str | int | float | None = None
    changefreq: str | None = None
    priority: float | str | None = None
    alternates: Sequence[Alternate] = ()
    images: Sequence[Image | str] = ()
    videos: Sequence[Video] = ()
    news: News | None = None
    extra: str | None = None
    """Unknown extension elements, as XML that declares its own namespaces."""
    title: str | None = None
    """Used by feeds only."""
    group: str | int | None = None
    """Pages with the same `group` are translations of each other, each in its `lang`."""
    lang: str | None = None
