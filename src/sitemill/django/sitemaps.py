"""Building a project's `Sitemap` classes as one set of files."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.urls import get_resolver, get_urlconf, set_urlconf
from django.utils import translation

import sitemill

from .._model.errors import OptionError
from .._model.options import Section
from .._model.report import Report


def build(sitemaps: Mapping[str, Any] | None = None, *, out: str | os.PathLike[str], **options: Any) -> Report:
    """Build the dict that Django's sitemap views take; by default, the ones in the URLconf.

    The options are those of `sitemill.build`. `base_url` stands in for the request and the sites framework.
    """
    from django.contrib.sitemaps import Sitemap

    from .pages import origin_of, pages_of

    chosen = registered() if sitemaps is None else sitemaps
    instances = {name: sitemap() if callable(sitemap) else sitemap for name, sitemap in chosen.items()}
    if not instances:
        raise OptionError('no sitemaps were found; name their dict, as in --sitemaps "shop.sitemaps.SITEMAPS"')
    site, protocol = None, None
    if base_url := options.get("base_url"):
        if not re.match(r"(?i)https?://[^/\[]|https?://\[[\da-f:.]+\]", base_url):
            raise OptionError("--base-url must be a full address, such as https://example.com")
        protocol, domain = urlsplit(base_url)[:2]
        site = SimpleNamespace(domain=domain, name=domain)
    else:
        first = next((each for each in instances.values() if isinstance(each, Sitemap)), Sitemap())
        try:
            options["base_url"] = origin_of(first, None, None)
        except ImproperlyConfigured:
            raise OptionError("the sites framework names no domain; give --base-url https://example.com") from None
    options["timezone"] = options.get("timezone") or settings.TIME_ZONE  # The zone of Django's naive times.
    sections = {}
    for name, sitemap in instances.items():
        limit = options.get("max_urls") or getattr(sitemap, "limit", None)
        sections[name] = Section(pages_of(sitemap, site, protocol), max_urls=limit)
    with _as_in_a_request():
        return sitemill.build(sections, out, **options)


@contextlib.contextmanager
def _as_in_a_request() -> Iterator[None]:
    """With a language and a URLconf active, `reverse` is faster than when it falls back on the settings."""
    urlconf = get_urlconf()
    set_urlconf(urlconf or getattr(settings, "ROOT_URLCONF", None))
    try:
        with translation.override(translation.get_language()):
            yield
    finally:
        set_urlconf(urlconf)


def registered() -> dict[str, Any]:
    """Every sitemap that the URLconf hands to a view, once."""
    found: dict[str, Any] = {}
    for sitemaps in _view_arguments(get_resolver().url_patterns if getattr(settings, "ROOT_URLCONF", None) else ()):
        for name, sitemap in sitemaps.items():
            if not any(sitemap is known for known in found.values()):
                # Two views may each call theirs "pages".
                names = (name if number == 1 else f"{name}{number}" for number in range(1, len(found) + 2))
                found[next(each for each in names if each not in found)] = sitemap
    return found


def _view_arguments(patterns: Iterable[Any]) -> Iterator[Mapping[str, Any]]:
    for pattern in patterns:
        arguments = getattr(pattern, "default_args", None) or getattr(pattern, "default_kwargs", {})
        if isinstance(arguments.get("sitemaps"), Mapping):
            yield arguments["sitemaps"]
        yield from _view_arguments(getattr(pattern, "url_patterns", ()))
