"""The parts of a build. A part is one section of one host's set, and has its own run of numbered files."""

import re
import zlib
from dataclasses import dataclass

import polars as pl

from .._clean.column import mapped
from .._clean.urls import origins_of, parse_base
from .._formats.format import FileFacts, Format
from .._model import limits
from .._model.errors import OptionError
from .._model.options import Options
from .._rows.batch import optional
from .._sources.layout import BY_SEGMENT
from .intake import Supply
from .naming import ANY_SECTION, Naming

_UNSORTED = "pages"  # The section of a page that has no value, or that lies at the top of the site.


@dataclass(eq=False)
class Part:
    host: str
    section: str
    supply: Supply
    naming: Naming
    first_loc: str | None
    rolling: bool  # News or a feed, whose URLs come and go.

    @property
    def key(self) -> str:
        return part_key(self.host, self.section)

    @property
    def max_urls(self) -> int:
        return clamped_urls(self.supply.options)

    def facts(self, name: str) -> FileFacts:
        return FileFacts(self.supply.options.index_name, self.naming.url(name, self.first_loc))


def part_key(host: str, section: str) -> str:
    return f"{host}/{section}"


def clamped_urls(options: Options) -> int:
    return min(max(options.max_urls, 1), limits.MAX_URLS)


def slug(value: str) -> str:
    """A value as a piece of a file name. Other scripts leave no letters, so a checksum tells them apart."""
    letters = "-".join(re.findall("[a-z0-9_]+", re.sub("%..", " ", value.lower())))[:60]
    if value.isascii() and "%" not in value:
        return letters or _UNSORTED
    return f"{letters}-{zlib.crc32(value.lower().encode()):08x}".lstrip("-")


def host_folder(origin: str) -> str:
    return re.sub("[^a-z0-9.-]", "_", origin.partition("://")[2])


class Parts(dict[str, Part]):
    """By key. They come to light as rows are sorted into them, on any thread."""

    def __init__(self, options: Options, chosen: Format, supplies: list[Supply]) -> None:
        super().__init__()
        self.first_locs: dict[str, str] = {}  # By host.
        self._options, self._format, self._supplies = options, chosen, supplies
        self._patterns = [self.naming(supply, self._section(supply, ANY_SECTION)) for supply in supplies]

    def naming(self, supply: Supply | None = None, section: str = "", host: str = "") -> Naming:
        options = supply.options if supply else self._options
        own = options.pattern != self._options.pattern and not options.section_by
        return Naming(options, self._format.suffix, section, host, own)

    def _section(self, supply: Supply, value: str) -> str:
        return "-".join(filter(None, [supply.name and slug(supply.name), self._options.section_by and value]))

    def parse(self, name: str) -> tuple[str, int] | None:
        """The section and number that a file of this name would have."""
        return next(filter(None, (naming.parse(name) for naming in self._patterns)), None)

    def get_or_add(self, supply: Supply, host: str = "", value: str = _UNSORTED) -> Part:
        section = self._section(supply, value)
        if (key := part_key(host, section)) not in self:
            if len(self) >= limits.MAX_SECTIONS:
                raise OptionError(f"--section-by and --by-host make over {limits.MAX_SECTIONS:,} sections")
            rolling = supply.options.news or self._format.is_feed
            naming = self.naming(supply, section, host)
            self.setdefault(key, Part(host, section, supply, naming, self.first_locs.get(host), rolling))
        return self[key]

    def keys_of(self, rows: pl.DataFrame, supply: Supply) -> pl.Series:
        """Each row's part, or just one value if they all have the same."""
        by = self._options.section_by
        if not (by or self._options.by_host):
            return pl.Series([self.get_or_add(supply).key])
        values = optional(rows, "section")
        if by == BY_SEGMENT:
            locs = pl.col("loc")
            if self._options.base_url and (base := parse_base(self._options.base_url)).path:
                locs = locs.str.replace(f"^{re.escape(base.url)}(?:/|$)", base.origin + "/")
            pieces = locs.str.split_exact("?", 0).struct[0].str.split_exact("/", 4).struct
            values = pl.when(pieces[4].is_not_null()).then(pieces[3])
        origins = pl.lit(origins_of(rows["loc"])) if self._options.by_host else pl.lit("")
        pairs = rows.with_columns(pair=origins + " " + values.fill_null(""))["pair"]

        def key(pair: str) -> str:
            origin, _, value = pair.partition(" ")
            return self.get_or_add(supply, host_folder(origin), slug(value)).key

        return mapped(pairs, key)

    def in_order(self) -> list[Part]:
        return sorted(self.values(), key=lambda part: (part.host, self._supplies.index(part.supply), part.section))
