"""Rules about hreflang, images, video and news."""

from .rule import Rule, entry

_A, _B = "https://example.com/a", "https://example.com/b"


def _link(code: str, href: str = _A) -> str:
    return f'<xhtml:link rel="alternate" hreflang="{code}" href="{href}"/>'


def _image(loc: str) -> str:
    return f"<image:image><image:loc>{loc}</image:loc></image:image>"


def _video(title: str = "Tea", media: str = "https://example.com/a.mp4", more: str = "") -> str:
    tags = {
        "thumbnail_loc": "https://example.com/a.jpg",
        "title": title,
        "description": "Brewing",
        "content_loc": media,
    }
    inner = "".join(f"<video:{tag}>{value}</video:{tag}>" for tag, value in tags.items() if value)
    return entry(more=f"<video:video>{inner}{more}</video:video>")


def _news(language: str = "en", date: str = "{today}", title: str = "<news:title>Tea</news:title>") -> str:
    return (
        f"<news:news><news:publication><news:name>Daily</news:name><news:language>{language}</news:language>"
        f"</news:publication><news:publication_date>{date}</news:publication_date>{title}</news:news>"
    )


_ENGLISH = entry(more=_link("en"))
_BOTH = _link("en") + _link("de", _B)
_PAIR = f"{entry(_A, _BOTH)}\n{entry(_B, _BOTH)}"
_PICTURED = entry(more=_image("https://example.com/a.jpg"))
_ARTICLE = entry(more=_news())

# fmt: off
RULES = (
    Rule("hreflang-code-invalid", "error", "drop",
         "The code is not an ISO 639-1 language with a known script or region.",
         "Write it like de, en-GB or zh-Hant. The United Kingdom is GB.", entry(more=_link("en-UK")), _ENGLISH),
    Rule("hreflang-code-format", "error", "repair", "The code has an underscore in place of a hyphen.",
         "Write en-US, not en_US.", entry(more=_link("en_US")), entry(more=_link("en-US"))),
    Rule("hreflang-incomplete", "error", "drop", "A link lacks its address, or is an alternate of no stated kind.",
         'Give it rel="alternate", an href, and hreflang or media.',
         entry(more='<xhtml:link rel="alternate" hreflang="en"/>'), _ENGLISH),
    Rule("hreflang-value-invalid", "error", "drop", "An alternate's address is not a valid, full URL.",
         "Write it with scheme and host.", entry(more=_link("en", "en/a")), _ENGLISH),
    Rule("hreflang-conflict", "warning", "drop", "One code names two different pages. The first one counts.",
         "Keep one page per code.", entry(more=_link("en") + _link("en", _B)), _ENGLISH),
    Rule("hreflang-no-self-link", "warning", "keep", "A page's alternates do not include the page itself.",
         "List every version on every version, or build from group and lang columns.",
         entry(more=_link("de", _B)), _PAIR),
    Rule("hreflang-no-return-link", "warning", "keep",
         "An alternate does not link back, so engines may ignore the pair.",
         "List every version on every version, or build from group and lang columns.",
         f"{entry(_A, _BOTH)}\n{entry(_B)}", _PAIR),
    Rule("image-incomplete", "error", "drop", "An image has no address.",
         "Give it an image:loc.", entry(more="<image:image/>"), _PICTURED),
    Rule("image-value-invalid", "error", "drop", "An image's address or licence is not a valid, full URL.",
         "Write it with scheme and host.", entry(more=_image("a.jpg")), _PICTURED),
    Rule("too-many-images", "error", "drop", "A page has over 1,000 images.",
         "List the 1,000 that matter.", entry(more="{1001 x " + _image("https://example.com/a.jpg") + "}"), _PICTURED),
    Rule("video-incomplete", "error", "drop", "A video lacks a required tag or attribute.",
         "Give it a thumbnail, a title, a description, and content_loc or player_loc.", _video(media=""), _video()),
    Rule("video-value-invalid", "error", "drop", "A video's tag has a value that is not allowed.",
         "Duration is 1 to 28,800 seconds, rating 0 to 5, and addresses are full URLs.",
         _video(more="<video:rating>9</video:rating>"), _video(more="<video:rating>4.5</video:rating>")),
    Rule("video-too-long", "error", "repair", "A video's text or list of tags passes its limit, and is cut to fit.",
         "Keep to 100 characters of title, 2,048 of description, and 32 tags.", _video("{101 x a}"), _video()),
    Rule("video-is-page", "error", "drop", "A video's media or player address is the page's own.",
         "Point content_loc at the media file, or player_loc at the embed.", _video(media=_A), _video()),
    Rule("news-incomplete", "error", "drop", "A news block lacks a required tag.",
         "Give the publication's name and language, the date and the title.", entry(more=_news(title="")), _ARTICLE),
    Rule("news-value-invalid", "error", "drop", "A news tag has a value that is not allowed.",
         "The language is two or three letters, zh-cn or zh-tw.", entry(more=_news("English")), _ARTICLE),
    Rule("news-expired", "warning", "exclude", "The article is over two days old, so it is no longer news.",
         "Build more often: sitemill build removes old news blocks.", entry(more=_news(date="2020-01-01")), _ARTICLE),
    Rule("news-missing", "warning", "exclude", "The row has no valid news block, and --news keeps only articles.",
         "Give it news_name, news_language, news_publication_date and news_title.",
         f"{_ARTICLE}\n{entry('https://example.com/b')}", _ARTICLE, "build --news"),
    Rule("too-many-news", "error", "normalise", "The file has over 1,000 news entries.",
         "Split it with sitemill split.", entry("https://example.com/{n}", _news()) + " x 1001", _ARTICLE),
    Rule("extra-invalid", "error", "drop", "A page's extra markup is not well-formed XML in a namespace of its own.",
         "Declare the namespace on each element.", '{"loc": "https://example.com/a", "extra": "<stock>"}',
         '{"loc": "https://example.com/a", "extra": "<s:stock xmlns:s=\'urn:shop\'/>"}', "build"),
)
