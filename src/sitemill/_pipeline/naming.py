"""What each file of a set is called, and at which address it must answer."""

import re
from urllib.parse import quote, unquote

from .._clean.urls import origin_of, parse_base
from .._io.store import HTTP_URL
from .._model.errors import OptionError
from .._model.options import Options

ANY_SECTION = "*"
_COUNTER = re.compile(r"\{n\}|(?:^|(?<=[-_.]))N(?=[-_.]|$)")
_EXTENSION = re.compile(r"(?i)\.(?:xml|txt|rss|atom)$")
_UNFIT_NAME = re.compile(r'^\.|^$|[\\/:*?"<>|#\x00-\x1f\x7f]|.{200}')


def is_plain_name(name: str) -> bool:
    return not _UNFIT_NAME.search(name)


def is_text_name(name: str) -> bool:
    return name.endswith((".txt", ".txt.gz"))


def checked_name(name: str, flag: str) -> str:
    if not is_plain_name(name):
        raise OptionError(f'{flag} must end in a plain file name, such as sitemap-N.xml, not "{name}"')
    return name


def _parts(name: str, suffix: str) -> tuple[str, str]:
    """A name's stem, and its extension, which is made to suit the format."""
    name = name.removesuffix(".gz")
    found = _EXTENSION.search(name)
    if not found:
        return name, suffix
    return name[: found.start()], found[0] if (found[0].lower() == ".txt") == (suffix == ".txt") else suffix


class Naming:
    """`section` goes into the names, unless it has its `own_pattern`. `host` names the set of a build by host."""

    def __init__(
        self, options: Options, suffix: str, section: str = "", host: str = "", own_pattern: bool = False
    ) -> None:
        self._options, self._section, self._host = options, section, host
        self._set_stem, self._set_extension = _parts(checked_name(options.index_name, "--index-name"), suffix)
        folder, slash, name = (options.pattern or self._set_stem + "-{n}").strip().rpartition("/")
        if ".." in folder.split("/") or "\\" in folder or re.fullmatch("(?i)https?:/", folder):
            raise OptionError(f'--pattern is a file name or a full URL that ends in one, not "{options.pattern}"')
        self._folder = folder + slash or options.public_url
        self._flag = "--pattern" if slash else "--public-url"
        if "{host}" in (self._folder or "") and not options.by_host:
            raise OptionError(f"{{host}} in {self._flag} is for --by-host")
        name = checked_name(unquote(name) if slash else name, "--pattern")
        self._packed = ".gz" if options.gzip or name.endswith(".gz") else ""
        stem, extension = _parts(name, suffix)
        counters = list(_COUNTER.finditer(stem))
        counter = next((found for found in counters if found[0] == "{n}"), counters[-1] if counters else None)
        before, after = (stem[: counter.start()], stem[counter.end() :]) if counter else (stem + "-", "")
        if section and "{section}" not in stem and not own_pattern:
            before += "{section}-"
        self._before, self._after = (part.replace("{section}", section or "pages") for part in (before, after))
        self._after += extension + self._packed
        self.url("", "https://example.com/")  # A wrong address is refused before any work is done.

    def file_name(self, number: int) -> str:
        return f"{self._before}{number}{self._after}"

    def parse(self, name: str) -> tuple[str, int] | None:
        """The section and number of a file that is named this way. `ANY_SECTION` stands for whichever it has."""
        pattern = f"{re.escape(self._before)}(?P<number>[1-9][0-9]{{0,8}}){re.escape(self._after)}"
        found = re.fullmatch(pattern.replace(re.escape(ANY_SECTION), "(?P<section>[a-z0-9_-]+)", 1), name)
        if not found:
            return None
        return self._section.replace(ANY_SECTION, found.groupdict().get("section", "")), int(found["number"])

    @property
    def lone_name(self) -> str:
        """Of a set that is one file with no index."""
        packed = self._packed or (".gz" if self._options.index_name.endswith(".gz") else "")
        if not _EXTENSION.search(self._options.index_name.removesuffix(".gz")):
            return self._set_stem + packed
        return self._set_stem + self._set_extension + packed

    @property
    def lone_names(self) -> list[str]:
        """What that file may have been called under other options."""
        return [self._set_stem + extension + packed for extension in (".xml", ".txt") for packed in ("", ".gz")]

    def index_name(self, number: int = 1) -> str:
        if number > 1:
            return f"{self._set_stem}-index-{number}.xml"
        return re.sub(r"(?i)\.txt(?=(?:\.gz)?$)", ".xml", self._options.index_name)

    def for_host(self, place: str, first_loc: str | None) -> str:
        """Where this host's set is, given the place of all the sets."""
        if not self._host:
            return place
        if "{host}" not in place:
            return f"{place.rstrip('/')}/{self._host}"
        netloc = origin_of(first_loc or "").partition("://")[2]
        return place.replace("{host}", netloc if netloc and HTTP_URL.match(place) else self._host)

    def url(self, name: str, first_loc: str | None) -> str:
        folder, base = self._folder and self.for_host(self._folder, first_loc), self._options.base_url
        if folder and HTTP_URL.match(folder):
            folder = parse_base(folder.replace("{host}", "example.com"), self._flag).url
        elif folder:
            folder = quote(folder, safe="/:%").rstrip("/")
        elif base and not (self._host and first_loc and origin_of(first_loc) != parse_base(base).origin):
            folder = parse_base(base).url
        else:
            folder = origin_of(first_loc or "")
        return f"{folder}/{quote(name)}"
