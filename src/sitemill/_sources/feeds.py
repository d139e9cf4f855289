"""RSS items and Atom entries as pages."""

import polars as pl

from .._rows.batch import LIST_SEPARATOR, Batch, Part, optional
from .document import Reading
from .xml_context import Context
from .xml_forms import read_pieces
from .xml_irregular import Collector, Element, Values, split_tag
from .xml_plain import cut_at, with_lines
from .xml_repair import Entry, Stray

_MEDIA = "http://search.yahoo.com/mrss"
_DATES = ("updated", "modified", "pubDate", "date", "published", "issued")
_VIDEO_TEXTS = ("title", "description")


def read_feed(parts: list[Part], reading: Reading, context: Context) -> Batch:
    end = "</item>" if any(b"</item>" in part.text for part in parts) else "</entry>"
    pieces = with_lines(cut_at(end, parts)).with_row_index("order")
    batch = read_pieces(pieces, end, _FeedCollector, reading, context)
    guid = optional(batch.rows, "guid")
    rows = batch.rows.with_columns(pl.coalesce("loc", pl.when(guid.str.contains("^https?://")).then(guid)))
    if (videos := batch.items.get("videos")) is not None:
        batch.items["videos"] = videos.with_columns(
            optional(videos, "expiration_date").str.extract(r"end=([^;\s]+)"),
            optional(videos, "tags").str.replace_all(r"\s*,\s*", LIST_SEPARATOR),
        )
    return Batch(rows.drop("order", "guid", strict=False), batch.items)


class _FeedCollector(Collector):
    """What depends on a text's value is left to `read_feed`, as the text may be a form's mark."""

    tags = ("item", "entry")
    telling_attributes = ("rel", "medium", "type")

    def _stray(self, stray: Stray) -> None:
        """What stands between items describes the channel."""

    def _entry(self, entry: Entry, element: Element) -> None:
        texts: dict[str, str] = {}
        for child in element:
            namespace, name, _ = split_tag(str(child.tag))
            text = "".join(map(str, child.itertext())).strip()
            if namespace.startswith(_MEDIA):
                if name == "content" and (child.get("medium") or child.get("type") or "").startswith("video"):
                    self.items["videos"].append({"at": len(self.rows), **_video(child, element)})
                continue
            if name == "link" and "href" in child.attrib:
                text = child.get("href", "").strip() if child.get("rel", "alternate") == "alternate" else ""
            if text and not (name == "link" and len(child)):
                texts.setdefault(name, text)
        lastmod = next((texts[name] for name in _DATES if name in texts), None)
        values: Values = {"loc": texts.get("link"), "guid": texts.get("guid"), "title": texts.get("title")}
        self._add(self._line_of(element), values | {"lastmod": lastmod})


def _video(content: Element, item: Element) -> Values:
    values: Values = {"content_loc": content.get("url"), "duration": content.get("duration")}
    for child in (*content, *item):  # Details may stand beside the content too.
        namespace, name, _ = split_tag(str(child.tag))
        text = (child.text or "").strip()
        if name == "valid":
            values["expiration_date"] = f"{values.get('expiration_date', '')} {text}"
        elif not namespace.startswith(_MEDIA):
            continue
        elif name in _VIDEO_TEXTS:
            values.setdefault(name, text)
        elif name in ("player", "thumbnail"):
            values.setdefault(f"{name}_loc", child.get("url"))
        elif name == "keywords":
            values.setdefault("tags", text)
        elif name == "restriction" and child.get("type") == "country":
            values |= {"restriction": text, "restriction_relationship": child.get("relationship")}
    return values
