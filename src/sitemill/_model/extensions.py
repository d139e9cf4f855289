"""The table of extension fields, which drives their reading, writing and checking. Fields stand in XSD order."""

from typing import Literal, NamedTuple

from .page import Alternate, Image, News, Video

SITEMAP_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"

Kind = Literal["text", "url", "date", "yes-no", "integer", "decimal", "code", "list", "markup"]


class Field(NamedTuple):
    name: str
    kind: Kind = "text"
    required: bool = False
    pattern: str = ""  # What a whole code, or one element of markup, must match.
    case: Literal["lower", "upper", ""] = ""
    least: int = 0
    most: int = 0  # Largest number, or most characters or list items; 0 for no limit.
    tag: str = ""  # The XML name, where it is not `name`.
    attributes: tuple["Field", ...] = ()
    wrapper: str = ""  # The element that stands around this one and its neighbours.

    @property
    def xml_name(self) -> str:
        return self.tag or self.name


class Extension(NamedTuple):
    name: str  # The attribute of `Page`, and the column in a batch.
    prefix: str
    tag: str
    namespace: str
    record: type
    fields: tuple[Field, ...] = ()
    attributes: tuple[Field, ...] = ()

    @property
    def element(self) -> str:
        return f"{self.prefix}:{self.tag}"

    @property
    def rule_prefix(self) -> str:
        return "hreflang" if self.attributes else self.prefix

    @property
    def columns(self) -> tuple[Field, ...]:
        """Every value of one item, attributes included."""
        return (*self.attributes, *(part for field in self.fields for part in (field, *field.attributes)))


# Unknown children of an item. No such element is written: the reader uses the name to hand them on.
EXTRA = Field("extra", "markup")

_TEXT = r"(?:[^<>&\x00-\x08\x0b\x0c\x0e-\x1f]|&(?:amp|lt|gt|quot|apos|#\d{2,5});)*"
_DATE = r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:T\d\d:\d\d:\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?"


def _video_element(tag: str, attributes: str = "", content: str = _TEXT) -> str:
    return f"<video:{tag}{attributes}>{content}</video:{tag}>"


def _relationship(owner: str) -> Field:
    return Field(f"{owner}_relationship", "code", True, "allow|deny", "lower", tag="relationship")


_SEGMENT = _video_element("content_segment_loc", r'(?: duration="(?:1?\d{1,4}|2[0-7]\d{3}|28[0-7]\d\d|28800)")?')
_PRICE = _video_element(
    "price", '(?: currency="[A-Z]{3}")?(?: resolution="(?:sd|SD|hd|HD)")?(?: type="(?:purchase|PURCHASE|rent|RENT)")?'
)
_ID = _video_element("id", ' type="(?:(?:tms|rovi):(?:series|program)|freebase|url)"')
_TVSHOW = _video_element(
    "tvshow",
    content=_video_element("show_title")
    + _video_element("video_type", content="(?:full|preview|clip|interview|news|other)")
    + f"(?:{_video_element('episode_title')})?"
    + f"(?:{_video_element('season_number', content='0*[1-9][0-9]*')})?"
    + f"(?:{_video_element('episode_number', content='0*[1-9][0-9]*')})?"
    + f"(?:{_video_element('premier_date', content=_DATE)})?",
)
_GENRE = "(?:PressRelease|Satire|Blog|OpEd|Opinion|UserGenerated)"

ALTERNATES = Extension(
    "alternates",
    "xhtml",
    "link",
    "http://www.w3.org/1999/xhtml",
    Alternate,
    attributes=(Field("rel"), Field("hreflang"), Field("media"), Field("href", "url", True)),
)
IMAGES = Extension(
    "images",
    "image",
    "image",
    "http://www.google.com/schemas/sitemap-image/1.1",
    Image,
    (
        Field("loc", "url", True),
        Field("caption"),
        Field("geo_location"),
        Field("title"),
        Field("license", "url"),
        EXTRA,
    ),
)
VIDEOS = Extension(
    "videos",
    "video",
    "video",
    "http://www.google.com/schemas/sitemap-video/1.1",
    Video,
    (
        Field("thumbnail_loc", "url", True),
        Field("title", required=True, most=100),
        Field("description", required=True, most=2048),
        Field("content_loc", "url"),
        Field(
            "player_loc",
            "url",
            attributes=(
                Field("player_loc_allow_embed", "yes-no", tag="allow_embed"),
                Field("player_loc_autoplay", tag="autoplay"),
            ),
        ),
        Field("duration", "integer", least=1, most=28_800),
        Field("expiration_date", "date"),
        Field("rating", "decimal", most=5),
        Field("segments", "markup", pattern=f"(?:{_SEGMENT})+", tag="content_segment_loc"),
        Field("view_count", "integer"),
        Field("publication_date", "date"),
        Field("tags", "list", most=32, tag="tag"),
        Field("category", most=256),
        Field("family_friendly", "yes-no"),
        Field(
            "restriction",
            "code",
            pattern="[A-Z]{2}(?: +[A-Z]{2})*",
            case="upper",
            attributes=(_relationship("restriction"),),
        ),
        Field("gallery_loc", "url", attributes=(Field("gallery_loc_title", tag="title"),)),
        Field("prices", "markup", pattern=f"(?:{_PRICE})+", tag="price"),
        Field("requires_subscription", "yes-no"),
        Field("uploader", most=255, attributes=(Field("uploader_info", "url", tag="info"),)),
        Field("tvshow", "markup", pattern=_TVSHOW),
        Field(
            "platform",
            "code",
            pattern="(?:web|mobile|tv)(?: (?:web|mobile|tv))*",
            case="lower",
            attributes=(_relationship("platform"),),
        ),
        Field("live", "yes-no"),
        Field("ids", "markup", pattern=f"(?:{_ID})+", tag="id"),
        EXTRA,
    ),
)
NEWS = Extension(
    "news",
    "news",
    "news",
    "http://www.google.com/schemas/sitemap-news/0.9",
    News,
    (
        Field("name", required=True, wrapper="publication"),
        Field("language", "code", True, "zh-cn|zh-tw|[a-z]{2,3}", "lower", wrapper="publication"),
        Field("access", "code", pattern="Subscription|Registration"),
        Field("genres", "code", pattern=f"{_GENRE}(?:, *{_GENRE})*"),
        Field("publication_date", "date", True),
        Field("title", required=True),
        Field("keywords"),
        Field("stock_tickers", "code", pattern=r"[^\pP\s]+:[^\pP\s]+(?:, *[^\pP\s]+:[^\pP\s]+){0,4}"),
        EXTRA,
    ),
)
EXTENSIONS = (ALTERNATES, IMAGES, VIDEOS, NEWS)
CORE_FIELDS = ("loc", "lastmod", "changefreq", "priority")
