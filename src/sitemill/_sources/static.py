"""A static site's folder: its HTML files as pages."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from .._clean.urls import parse_base
from .._io.robots import Robots
from .._model.errors import OptionError, SourceError
from .._model.limits import MAX_PAGE_BYTES
from .._model.text import counted
from .._rows.batch import Task, ready
from .document import Document, Reading
from .git_dates import NoHistoryError, ShallowError, page_dates
from .html import Inspected, batch_of, inspect_page
from .layout import FEED_FORMATS

PAGES_PER_BATCH = 5_000

_SAFE_IN_PATH = "/!$&'()*+,;=:@"
# At the root or in a language's folder. Deeper down, /products/404.html is a product unless its title says otherwise.
_ERROR_PAGE = re.compile(
    r"(?:[a-z]{2}(?:[-_][A-Za-z]{2,4})?/)?(?:404|_not-found)(?:/index)?\.html?|(?:403|50[0x])\.html"
)
_DEEP_ERROR_PAGE = re.compile(r".*/404(?:/index)?\.html?")
_OWNERSHIP_PROOF = re.compile(r"(?:google|yandex_)[0-9a-f]{16}\.html")


def static_tasks(folder: Path, document: Document, reading: Reading) -> Iterator[Task]:
    site = _Site(folder, document, reading)
    undated = 0
    for start in range(0, len(site.names), PAGES_PER_BATCH):
        pages = [site.page(name) for name in site.names[start : start + PAGES_PER_BATCH]]
        undated += sum(not (page.skip or page.lastmod) for page in pages)
        yield ready(batch_of(pages, document.source, reading.options.format in FEED_FORMATS))
    if undated:
        reading.note(f"No lastmod for {counted(undated, 'page')} of {document.name}: {site.why_undated}.")


def _html_files(folder: str, prefix: str = "", links: tuple[str, ...] = ()) -> Iterator[str]:
    """Paths with forward slashes, each folder's own page first. `links` are where links were followed."""
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: (entry.name != "index.html", entry.name))
    for entry in entries:
        name = entry.name
        if name.startswith(".") or name == "node_modules":
            continue
        if not entry.is_dir():
            if name.lower().endswith((".html", ".htm")) and entry.is_file():
                yield prefix + name
        elif not entry.is_symlink():
            yield from _html_files(entry.path, f"{prefix}{name}/", links)
        else:
            left = (*links, os.path.realpath(folder))
            if not any(Path(each).is_relative_to(os.path.realpath(entry.path)) for each in left):  # Else it leads back.
                yield from _html_files(entry.path, f"{prefix}{name}/", left)


class _Site:
    def __init__(self, folder: Path, document: Document, reading: Reading) -> None:
        self._folder, self._document, self._reading = folder, document, reading
        self._options = options = reading.options
        try:
            self.names = list(_html_files(str(folder)))
        except OSError as error:
            raise SourceError(f"cannot read {error.filename}: {error.strerror}") from None
        if not self.names:
            raise SourceError(f"there is no HTML file in {folder}; to read the sitemaps in it, name their index")
        if not options.base_url:
            raise OptionError(f"a static site needs --base-url, the address at which {folder} is served")
        if options.source_dir and not os.path.isdir(options.source_dir):
            raise OptionError(f"--source-dir {options.source_dir} is not a folder")
        self._base = parse_base(options.base_url)
        self._known = set(self.names)
        self._robots = self._read_robots()
        self.why_undated = (
            f"no committed, unedited file in {options.source_dir} has a matching path"
            if options.source_dir
            else "give --source-dir to date pages by their sources' git history, or an article:modified_time meta tag"
        )

    def _read_robots(self) -> Robots | None:
        path = self._folder / "robots.txt"
        robots = Robots(path.read_bytes()) if path.is_file() else None
        if not (robots and robots.suspects()):
            return None
        if self._base.path:
            self._reading.note(f"{path} was not applied: engines read only {self._base.origin}/robots.txt.")
            return None
        return robots

    @cached_property
    def _dates(self) -> dict[str, str]:
        source_dir = self._options.source_dir
        try:
            return page_dates(self.names, Path(source_dir or self._folder), built_elsewhere=bool(source_dir))
        except NoHistoryError as error:
            if source_dir or isinstance(error, ShallowError):
                self.why_undated = str(error)
            return {}

    def _addresses(self, name: str) -> list[str]:
        """Where hosts serve this file, starting with the address to list unless the page names one of the others."""
        url = f"{self._base.url}/{quote(os.fsencode(name), safe=_SAFE_IN_PATH)}"
        if url.endswith(("/index.html", "/index.htm")):
            bare = url.rpartition("/")[0]
            return [bare + "/", url] + ([] if f"{name.rpartition('/')[0]}.html" in self._known else [bare])
        clean = url.rpartition(".")[0]
        if f"{name.rpartition('.')[0]}/index.html" in self._known:
            return [clean, url] if self._options.clean_urls else [url]
        return [clean, url, clean + "/"] if self._options.clean_urls else [url, clean, clean + "/"]

    def page(self, name: str) -> Inspected:
        url, *spellings = self._addresses(name)
        if _OWNERSHIP_PROOF.fullmatch(name):
            return Inspected(url, "page-not-a-document", "a site verification file")
        try:
            with open(f"{self._folder}/{name}", "rb", buffering=0) as file:
                html = file.read(min(os.fstat(file.fileno()).st_size, MAX_PAGE_BYTES))
        except OSError as error:
            self._reading.run.gaps.append(f"{self._folder / name}: {error.strerror}")
            return Inspected(url, "source-unreadable", error.strerror)
        page = inspect_page(url, html, spellings=spellings, images=self._options.images)
        if _ERROR_PAGE.fullmatch(name) or (_DEEP_ERROR_PAGE.fullmatch(name) and "not found" in str(page.title).lower()):
            return Inspected(url, "page-error", "an error page")
        if not page.skip and self._robots and self._robots.blocks(page.url):
            return Inspected(page.url, "page-blocked", "robots.txt")
        if not (page.skip or page.lastmod):
            page.lastmod = self._dates.get(name)
        return page
