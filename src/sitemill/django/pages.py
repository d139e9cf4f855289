"""The pages of one `Sitemap`, as its views would list them, from a single pass over its items."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from django.conf import settings
from django.contrib.sitemaps import Sitemap
from django.db.models import QuerySet
from django.utils import timezone, translation

Record = dict[str, Any]

_CHUNK = 2_000
_INTERNALS = ("get_urls", "paginator", "_urls", "_items", "_location", "_get")


def pages_of(sitemap: Any, site: Any, protocol: str | None) -> Iterator[Record]:
    inherited = (getattr(type(sitemap), name, None) is getattr(Sitemap, name) for name in _INTERNALS)
    records = (_in_one_pass if all(inherited) else _page_by_page)(sitemap, site, protocol)
    zone = timezone.get_current_timezone()
    for record in records:
        # In the zone whose day Django's template prints.
        if isinstance(lastmod := record.get("lastmod"), datetime) and lastmod.tzinfo:
            record["lastmod"] = lastmod.astimezone(zone)
        yield record


def origin_of(sitemap: Any, site: Any, protocol: str | None) -> str:
    return f"{sitemap.get_protocol(protocol)}://{sitemap.get_domain(site)}"


def _in_one_pass(sitemap: Any, site: Any, protocol: str | None) -> Iterator[Record]:
    origin, items = origin_of(sitemap, site, protocol), sitemap.items()
    items = items.iterator(_CHUNK) if isinstance(items, QuerySet) else iter(items)
    location, lastmod, changefreq, priority = (
        _getter(sitemap, name) for name in ("location", "lastmod", "changefreq", "priority")
    )

    def record(item: Any, loc: str) -> Record:
        return {"loc": loc, "lastmod": lastmod(item), "changefreq": changefreq(item), "priority": priority(item)}

    if not sitemap.i18n:
        yield from (record(item, f"{origin}{location(item)}") for item in items)
        return
    while chunk := list(islice(items, _CHUNK)):
        versions = [dict.fromkeys(sitemap.get_languages_for_item(item), "") for item in chunk]
        for language in {language for locs in versions for language in locs}:
            with translation.override(language):  # Costly, so once for many items.
                for item, locs in zip(chunk, versions, strict=True):
                    if language in locs:
                        locs[language] = f"{origin}{location(item)}"
        for item, locs in zip(chunk, versions, strict=True):
            if locs:
                shared = record(item, "") | ({"alternates": _alternates(sitemap, locs)} if sitemap.alternates else {})
                yield from (shared | {"loc": loc} for loc in locs.values())


def _getter(sitemap: Any, name: str) -> Callable[[Any], Any]:
    value = getattr(sitemap, name, None)
    return value if callable(value) else lambda _: value


def _alternates(sitemap: Any, locs: dict[str, str]) -> list[Record]:
    default = settings.LANGUAGE_CODE
    if sitemap.x_default and default in locs:
        locs = locs | {"x-default": locs[default].replace(f"/{default}/", "/", 1)}
    return [{"hreflang": language, "href": loc} for language, loc in locs.items()]


def _page_by_page(sitemap: Any, site: Any, protocol: str | None) -> Iterator[Record]:
    """For a class that makes its URLs in its own way."""
    paginator = getattr(sitemap, "paginator", None)
    for page in range(1, (paginator.num_pages if paginator else 1) + 1):
        for url in sitemap.get_urls(page=page, site=site, protocol=protocol):
            record = {name: url.get(name) for name in ("lastmod", "changefreq", "priority", "images", "videos", "news")}
            links = [{"hreflang": link["lang_code"], "href": link["location"]} for link in url.get("alternates") or ()]
            yield record | {"loc": url["location"], "alternates": links}
