"""Every option, defined once. The library, the flags, the configuration file and the reference come from here."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from .errors import OptionError, suggestion
from .limits import MAX_BYTES, MAX_URLS

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the work done, and the total if it is known. An exception from it ends the job."""


class Option(NamedTuple):
    default: Any
    kind: Literal["flag", "text", "texts", "path", "integer", "number", "python"]
    group: str
    help: str
    metavar: str | None
    choices: tuple[str, ...]


def _option(group: str, kind: Any, default: Any, metavar: str | None, help: str) -> Any:
    choices = tuple(metavar.split("|")) if metavar and "|" in metavar else ()
    return Option(default, kind, group, help, metavar, choices)


def _text(group: str, metavar: str, help: str, default: str | None = None) -> Any:
    return _option(group, "text", default, metavar, help)


def _texts(group: str, metavar: str, help: str) -> Any:
    return _option(group, "texts", (), metavar, help + " Repeatable.")


def _path(group: str, metavar: str, help: str) -> Any:
    return _option(group, "path", None, metavar, help)


def _flag(group: str, help: str) -> Any:
    return _option(group, "flag", False, None, help)


class Options:
    """A job's settings: the defaults below, under whatever the caller gave."""

    loc_column: str | None = _text("Input", "NAME", "The column that holds the address.")
    lastmod_column: str | None = _text("Input", "NAME", "The column that holds the date.")
    column: tuple[str, ...] = _texts("Input", "FIELD=NAME", 'The column for any other field, as in "lang=locale".')
    template: str | None = _text("Input", "PATH", 'Build each address from columns, as in "/products/{slug}".')
    sheet: str | None = _text("Input", "NAME", "The worksheet to read.")
    encoding: str | None = _text("Input", "NAME", "The text encoding, where it is neither UTF-8 nor UTF-16.")

    query: str | None = _text("Database", "SQL", "The query that selects the pages.")
    key: str | None = _text("Database", "COLUMN", "Page through the query by this unique column.")

    clean_urls: bool = _flag("Static site", "List about.html as /about.")
    images: bool = _flag("Static site", "List each page's images too.")
    source_dir: str | None = _path("Static site", "DIR", "The tracked sources, whose git history dates the pages.")

    header: tuple[str, ...] = _texts("Network", '"NAME: VALUE"', "A header, sent only to the host you typed.")
    timeout: float = _option("Network", "number", 30, "SECONDS", "How long a server may stay silent.")
    connections: int = _option("Network", "integer", 4, "N", "Connections per host.")

    max_pages: int = _option("Crawl", "integer", 100_000, "N", "Stop a crawl after this many fetches.")
    max_depth: int = _option("Crawl", "integer", 100, "N", "Follow links this many clicks from the start.")
    ignore_crawl_delay: bool = _flag("Crawl", "Do not wait between requests as robots.txt asks.")

    base_url: str | None = _text("Addresses", "URL", "The site's address. Paths go below it; other URLs are skipped.")
    paths: str | None = _text("Addresses", "below-base|from-root", "Where paths start if the base URL has a path.")
    sort_query: bool = _flag("Addresses", "Sort query parameters by name.")
    drop_params: tuple[str, ...] = _texts("Addresses", "NAME", 'Remove these query parameters, as in "utm_*".')
    trailing_slash: str = _text("Addresses", "keep|add|strip", "What to do with a path's final slash.", "keep")
    fragments: str = _text("Addresses", "strip|skip", "Strip a #fragment, or skip its row.", "strip")
    dedupe: str = _text("Addresses", "slash|exact", "Whether /a and /a/ are one page (slash) or two.", "slash")
    x_default: str | None = _text("Addresses", "LANG", "The language that is each hreflang group's x-default.")

    include: tuple[str, ...] = _texts("Filters", "PATTERN", 'Keep only matching addresses, as in "/blog/*".')
    exclude: tuple[str, ...] = _texts("Filters", "PATTERN", 'Leave out matching addresses, as in "*.pdf".')

    timezone: str | None = _text("Dates", "ZONE", "The zone of times that have none, as in Europe/Berlin.")
    date_format: str | None = _text("Dates", "FORMAT", 'day-first, month-first, or a format such as "%d/%m/%Y".')

    format: str = _text("Files", "xml|txt|rss|atom|mrss", "What to write.", "xml")
    max_urls: int = _option("Files", "integer", MAX_URLS, "N", "URLs per file.")
    max_bytes: int = _option("Files", "integer", MAX_BYTES, "N", "Unpacked bytes per file.")
    gzip: bool = _flag("Files", "Compress each file.")
    pattern: str | None = _text("Files", "NAME", "A file name or full URL in which N is the counter: sitemap-N.xml.")
    public_url: str | None = _text("Files", "URL", "The address of the folder where the files will answer.")
    pretty: bool = _flag("Files", "Indent the XML.")
    schema_location: bool = _flag("Files", "Name the XSD in each file.")
    hub: str | None = _text("Files", "URL", "The WebSub hub that a feed names.")
    feed_title: str | None = _text("Files", "TEXT", "A feed's title; the host by default.")

    no_index: bool = _flag("Set", "Write one sitemap.xml and no index, if everything fits.")
    index_name: str = _text("Set", "NAME", "The index's file name.", "sitemap.xml")
    adopt: bool = _flag("Set", "Take over another generator's files, keeping a backup.")

    section_by: str | None = _text(
        "Build", "COLUMN", 'Files per value of a column, or per first "segment" of the path.'
    )
    by_host: bool = _flag("Build", "Write one set per host, each in a folder of that name.")
    news: bool = _flag("Build", "A news sitemap: only articles of the last two days. It may be empty.")
    also_index: tuple[str, ...] = _texts("Build", "URL", "List this outside sitemap in the index too.")
    crawl: str | None = _text("Build", "URL", "Find pages by crawling from this address.")
    verify: bool = _flag("Build", "Fetch each page and keep only canonical, indexable, successful ones.")
    robots: str | None = _path("Build", "FILE", "Leave out what this robots.txt blocks, and name the index in it.")
    max_skipped: float = _option("Build", "number", 20, "PERCENT", "Refuse if more of 100 or more rows are bad.")
    allow_shrink: float = _option("Build", "number", 30, "[PERCENT]", "How much may be dropped; alone, any amount.")
    previous: str | None = _path("Build", "FOLDER_OR_URL", "The set to continue from, if it is not in the output.")
    repack: bool = _flag("Build", "Lay the files out afresh.")
    changes: str | None = _path("Build", "FILE", "Append added, changed and removed URLs as JSON Lines.")

    rejects: str | None = _path("Outcome", "FILE.csv", "List every skipped and duplicate row with its reason.")
    strict: bool = _flag("Outcome", "Publish nothing if a row is bad.")
    allow_partial: bool = _flag("Outcome", "Publish even if an input could not be read to its end.")
    dry_run: bool = _flag("Outcome", "Show what would happen, and write no sitemap.")

    live: bool = _flag("Check", "Fetch the listed pages too.")
    sample: int | None = _option("Check", "integer", None, "N", "Fetch only this many pages of each file.")
    ignore: tuple[str, ...] = _texts("Check", "RULE", "Leave this rule out.")

    report: str | None = _path("Run", "FILE.json", "Write the report as JSON.")
    spill_dir: str | None = _path("Run", "DIR", "Where large jobs keep temporary data.")
    now: datetime | None = _option("Run", "python", None, None, "The clock to judge dates by.")
    progress: Progress | None = _option("Run", "python", None, None, "Called with stage, work done and total.")

    def __init__(self, given: Mapping[str, Any] | None = None, groups: Iterable[str] | None = None) -> None:
        known = list(OPTIONS) if groups is None else names_in(groups)
        self.given: dict[str, Any] = {}
        for name, value in (given or {}).items():
            if name not in known:
                raise OptionError(f'unknown option "{name}"{suggestion(name, known)}')
            if value is not None:
                self.given[name] = _checked(name, value)
        vars(self).update({name: option.default for name, option in OPTIONS.items()} | self.given)

    def but(self, **changed: Any) -> "Options":
        return Options(self.given | changed)


OPTIONS = {name: value for name, value in vars(Options).items() if isinstance(value, Option)}

_READING = ("Input", "Database", "Network", "Run")
_WRITING = (*_READING, "Addresses", "Filters", "Dates", "Files", "Outcome")
JOB_GROUPS: dict[str, tuple[str, ...]] = {
    "build": (*_WRITING, "Static site", "Crawl", "Set", "Build"),
    "split": (*_WRITING, "Set"),
    "merge": _WRITING,
    "read": _READING,
    "diff": _READING,
    "index": ("base_url", "pretty", "schema_location", "strict", "Dates", "Run"),
    "check": ("public_url", "Check", "Network", "Crawl", "Run"),
    "crawl": ("images", "Filters", "Network", "Crawl", "Run"),
    "section": ("Input", "Database", "Static site", "Filters", "Dates", "pattern", "max_urls", "news", "crawl"),
}


def names_in(groups: Iterable[str]) -> list[str]:
    """The options that these groups, or single names, stand for."""
    wanted = set(groups)
    return [name for name, option in OPTIONS.items() if name in wanted or option.group in wanted]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


_TYPES: dict[str, tuple[Any, str]] = {
    "flag": (bool, "true or false"),
    "text": (str, "text"),
    "path": (str, "a path"),
    "integer": (int, "a whole number"),
    "number": (int | float, "a number"),
    "texts": (tuple, "text or a list of texts"),
    "python": (object, ""),
}


def _checked(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    if name == "allow_shrink" and isinstance(value, bool):
        return 100 if value else option.default
    if option.kind == "path" and isinstance(value, os.PathLike):
        value = os.fspath(value)
    if option.kind == "texts" and isinstance(value, str | list | set):
        value = (value,) if isinstance(value, str) else tuple(value)
    expected, description = _TYPES[option.kind]
    mixed = option.kind == "texts" and isinstance(value, tuple) and not all(isinstance(item, str) for item in value)
    if mixed or not isinstance(value, expected) or (isinstance(value, bool) and option.kind != "flag"):
        raise OptionError(f"{flag(name)} takes {description}, not {type(value).__name__}")
    if option.choices and value not in option.choices:
        raise OptionError(f'{flag(name)} is one of {", ".join(option.choices)}, not "{value}"')
    if "PERCENT" in (option.metavar or "") and not 0 <= value <= 100:
        raise OptionError(f"{flag(name)} is a percentage from 0 to 100")
    if name in ("timeout", "connections", "max_pages", "sample") and value <= 0:
        raise OptionError(f"{flag(name)} must be more than 0")
    return value


class Sources(tuple[Any, ...]):
    """Several inputs for one job. A plain list of strings is a list of pages."""

    __slots__ = ()


class Section:
    """A source with options of its own, for `build({"name": Section(...)}, ...)`."""

    def __init__(self, source: Any = None, **options: Any) -> None:
        self.source = source
        self.options = Options(options, JOB_GROUPS["section"]).given
