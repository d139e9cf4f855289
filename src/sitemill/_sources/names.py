"""The names that people and tools give their columns. Each list is in order of preference."""

import re
from functools import lru_cache

from .._model.extensions import ALTERNATES, IMAGES, NEWS, VIDEOS, Extension


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


FIELDS = {
    "loc": _names(
        "loc url address pageurl fullurl absoluteurl permalink link uri href path pagepath urlpath urls links page "
        "pages toppages landingpage location canonicalurl canonical"
    ),
    "lastmod": _names(
        "lastmodiso lastmod lastmodified lastmodifieddate lastmodifiedat updatedat updatedon modifiedat modifiedon "
        "datemodified dateupdated modifieddate updateddate lastupdated lastupdate lastchanged postmodified modified "
        "updated changed date"
    ),
    "changefreq": _names("changefreq changefrequency"),
    "priority": ("priority",),
    "extra": ("extra",),
    "title": _names("title title1 pagetitle"),
    "group": _names("group hreflanggroup translationgroup groupid translationkey"),
    "lang": _names("lang hreflang language locale languagecode"),
    "alternates": _names("alternates links"),
    "images": _names("images image img imageurls"),
    "videos": _names("videos video"),
    "news": ("news",),
    "mobile": _names("mobileurl mobileloc"),
    "status": _names("statuscode httpstatuscode httpstatus responsecode httpcode status"),
    "indexability": _names("indexability indexable isindexable isindexablepage"),
    "indexability_status": ("indexabilitystatus",),
    "noindex": _names("noindex isnoindex"),
    "meta_robots": _names("metarobots1 metarobots robots"),
    "robots_tag": _names("xrobotstag1 xrobotstag"),
    "canonical": _names("canonicallinkelement1 canonicallinkelement canonicalurl canonical"),
    "content_type": _names("contenttype mimetype content"),
}

_ITEM_ALIASES = {
    ALTERNATES.name: {"url": "href", "loc": "href", "location": "href", "lang": "hreflang", "langcode": "hreflang"},
    IMAGES.name: {"url": "loc", "src": "loc", "": "loc"},
    VIDEOS.name: {"tag": "tags", "thumbnail": "thumbnail_loc", "thumbnailurl": "thumbnail_loc"}
    | {"contenturl": "content_loc", "playerurl": "player_loc", "embedurl": "player_loc"},
    NEWS.name: {"publicationname": "name", "publicationlanguage": "language", "date": "publication_date"},
}


@lru_cache(maxsize=4096)
def simple(name: str) -> str:
    """ "Last Modified", "last_modified" and "lastModified" are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


def item_fields(extension: Extension) -> dict[str, str]:
    """The field that each simple name stands for."""
    return _ITEM_ALIASES[extension.name] | {simple(field.name): field.name for field in extension.columns}
