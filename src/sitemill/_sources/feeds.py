"""RSS items and Atom entries as pages."""

import re

from .xml_irregular import Collector, Element, Values, split_tag
from .xml_repair import Entry, Stray

_MEDIA = "http://search.yahoo.com/mrss"
_DATES = ("updated", "modified", "pubDate", "date", "published", "issued")
_VIDEO_TEXTS = ("title", "description")


class FeedCollector(Collector):
    tags = ("item", "entry")

    def _stray(self, stray: Stray) -> None:
        """What stands between items describes the channel."""

    def _entry(self, entry: Entry, element: Element) -> None:
        texts: dict[str, str] = {}
        for child in element:
            namespace, name, _ = split_tag(str(child.tag))
            text = "".join(map(str, child.itertext())).strip()
            if namespace.startswith(_MEDIA):
                if name == "content" and (child.get("medium") or child.get("type") or "").startswith("video"):
                    self._items["videos"].append({"at": len(self._rows), **_video(child, element)})
                continue
            if name == "link" and "href" in child.attrib:
                text = child.get("href", "").strip() if child.get("rel", "alternate") == "alternate" else ""
            if text and not (name == "link" and len(child)):
                texts.setdefault(name, text)
        guid = texts.get("guid", "")
        loc = texts.get("link") or (guid if re.match("https?://", guid) else None)
        lastmod = next((texts[name] for name in _DATES if name in texts), None)
        self._add(self._line_of(element), {"loc": loc, "lastmod": lastmod, "title": texts.get("title")})


def _video(content: Element, item: Element) -> Values:
    values: Values = {"content_loc": content.get("url"), "duration": content.get("duration")}
    for child in (*content, *item):  # Details may stand beside the content too.
        namespace, name, _ = split_tag(str(child.tag))
        text = (child.text or "").strip()
        if name == "valid" and (end := re.search(r"end=([^;\s]+)", text)):
            values.setdefault("expiration_date", end[1])
        elif not namespace.startswith(_MEDIA):
            continue
        elif name in _VIDEO_TEXTS:
            values.setdefault(name, text)
        elif name in ("player", "thumbnail"):
            values.setdefault(f"{name}_loc", child.get("url"))
        elif name == "keywords":
            values.setdefault("tags", re.sub(r"\s*,\s*", "\n", text))
        elif name == "restriction" and child.get("type") == "country":
            values |= {"restriction": text, "restriction_relationship": child.get("relationship")}
    return values
