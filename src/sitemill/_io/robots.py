"""robots.txt: what it blocks, and its Sitemap lines."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from protego import Protego

from .._model import limits
from .._model.errors import SourceError
from .folder import replace_file
from .recognise import loose_address
from .streams import unpack

if TYPE_CHECKING:
    from .http import Client

ENGINE = "Googlebot"  # Its group if there is one, else the * group.
_DISALLOW = re.compile(r"(?i)(?:diss?all?ow|diasllow|disallaw)(?:\s*+:|\s)\s*+(.+)")  # Google forgives these typos.
_ALLOW = re.compile(r"(?i)^\s*+allow(?:\s*+:|\s).*")
_RULES_WORTH_SORTING = 2_000  # Sorting them by agent takes quadratic time.
_LONGEST_PATTERN = 100_000  # Polars limits the size of a compiled expression.
_SITEMAP_LINE = re.compile(
    rb"(?im)(?:^|(?<=\r)|(?<=\xef\xbb\xbf))[ \t]*site-?map[ \t]*:[ \t]*([^\s#]+)[^\r\n]*(?:\r\n?|\n)?"
)


class Robots:
    def __init__(self, content: bytes = b"", problem: str | None = None) -> None:
        self.problem = problem  # Why it could not be fetched, which is not the same as there being none.
        self._text = content[: limits.MAX_ROBOTS_BYTES].decode("utf-8-sig", "replace")
        self._rules = Protego.parse(self._text)
        self.sitemaps = list(self._rules.sitemaps)

    def blocks(self, url: str, agent: str = ENGINE) -> bool:
        return not self._rules.can_fetch(url, agent)

    def crawl_delay(self, agent: str) -> float:
        return self._rules.crawl_delay(agent) or 0

    def suspects(self) -> str | None:
        """A regular expression that every blocked URL matches, so that millions of others need not be asked about."""
        lines = self._text.splitlines()
        rules = {
            n: found[1] for n, line in enumerate(lines) if (found := _DISALLOW.match(line.partition("#")[0].strip()))
        }
        if len(rules) <= _RULES_WORTH_SORTING:
            # With each rule's path swapped for its line number, the parser tells which are this agent's.
            numbered = Protego.parse(
                "\n".join(
                    f"Disallow: /{n}/" if n in rules else _ALLOW.sub("Allow:", line) for n, line in enumerate(lines)
                )
            )
            rules = {n: rule for n, rule in rules.items() if not numbered.can_fetch(f"http://host/{n}/", ENGINE)}
        # Whatever may be written in more than one way matches anything.
        pieces = (re.split(r"(?:%\w\w|[^A-Za-z0-9/_.?=-])+", rule.lstrip("/")) for rule in rules.values())
        patterns = sorted({".*".join(map(re.escape, each)) for each in pieces})
        if sum(map(len, patterns)) > _LONGEST_PATTERN:
            return "^"
        return f"^https?://[^/]*/+(?:{'|'.join(patterns)})|%[2-7]" if patterns else None


async def fetch_robots(client: "Client", origin: str) -> Robots:
    from .http import RedirectLoopError  # A build with a local robots.txt need not load the HTTP client.

    try:
        response = await client.follow(origin + "/robots.txt", most=limits.MAX_ROBOTS_BYTES, cut=True)
        if response.transient:
            return Robots(problem=f"HTTP {response.status}")
        return Robots(unpack(response.body.read(), limits.MAX_PAGE_BYTES) if response.ok else b"")
    except RedirectLoopError:  # RFC 9309 counts that as there being none.
        return Robots()
    except SourceError as error:
        return Robots(problem=str(error))


def with_sitemaps(content: bytes, indexes: list[str], outdated: Collection[str] = ()) -> bytes:
    """Name each index once, and change no other byte.

    A line for the same path on another scheme or host spelling is updated; `outdated` addresses lose their lines.
    """
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise SourceError("robots.txt is UTF-16, which engines cannot read; save it as UTF-8")
    wanted = list(dict.fromkeys(url.encode() for url in indexes))
    present = {line[1] for line in _SITEMAP_LINE.finditer(content)}
    missing, gone = list(wanted), [url.encode() for url in outdated]

    def update(line: re.Match[bytes]) -> bytes:
        same = [url for url in missing if url == line[1] or (url not in present and _is_spelling_of(line[1], url))]
        if same and (line[1] in same or line[1] not in wanted):
            missing.remove(url := line[1] if line[1] in same else same[0])
            return line[0][: line.start(1) - line.start()] + url + line[0][line.end(1) - line.start() :]
        return b"" if any(_is_spelling_of(line[1], url) for url in wanted + gone) else line[0]

    content = _SITEMAP_LINE.sub(update, content) if content else b"User-agent: *\nDisallow:\n\n"
    first_ending = re.search(rb"\r\n?|\n", content)
    ending = first_ending[0] if first_ending else b"\n"
    if missing and content and not content.endswith((b"\n", b"\r")):
        content += ending
    return content + b"".join(b"Sitemap: " + url + ending for url in missing)


def _is_spelling_of(written: bytes, url: bytes) -> bool:
    """With another scheme, "www." or ".gz", or as a bare path, which engines ignore."""
    theirs, ours = (loose_address(each.decode(errors="replace")).removesuffix(".gz") for each in (written, url))
    return theirs == ours or (b"//" not in written and theirs.removeprefix("/") == ours.partition("/")[2])


def update_robots(path: Path, indexes: list[str], outdated: Collection[str] = ()) -> bool:
    """Returns whether the file changed."""
    before = path.read_bytes() if path.exists() else b""
    after = with_sitemaps(before, indexes, outdated)
    if after != before:
        with replace_file(path) as file:
            file.write(after)
    return after != before


def sub_path_note(index_url: str) -> list[str]:
    origin = "/".join(index_url.split("/")[:3])
    if "/" not in index_url.removeprefix(origin + "/"):
        return []
    return [f"Engines read robots.txt only at {origin}/robots.txt, and ignore one under a sub-path."]
