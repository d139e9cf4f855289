"""robots.txt: what it blocks, and its Sitemap lines."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from protego import Protego

from .._model import limits
from .._model.errors import SourceError
from .folder import replace_file
from .streams import unpack

if TYPE_CHECKING:
    from .http import Client

ENGINE = "Googlebot"  # Its group if there is one, else the * group.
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
        found = []
        for rule in set(re.findall(r"(?im)^\s*dis\w*\s*:?\s*([^#\r\n]*[^#\s])", self._text)):
            example = rule.replace("*", "zq0").removesuffix("$") + ("" if rule.endswith("$") else "zq0")
            if self.blocks("http://host/" + example.removeprefix("/")):  # Else it is some other agent's rule.
                found.append(".*".join(map(re.escape, re.split(r"%\w\w|[^A-Za-z0-9/_.?=-]", rule.lstrip("/")))))
        return f"^https?://[^/]*/+(?:{'|'.join(found)})|%[2-7]" if found else None


async def fetch_robots(client: "Client", origin: str) -> Robots:
    try:
        response = await client.follow(origin + "/robots.txt", most=limits.MAX_ROBOTS_BYTES, cut=True)
        if response.transient:
            return Robots(problem=f"HTTP {response.status}")
        return Robots(unpack(response.body.read(), limits.MAX_PAGE_BYTES) if response.ok else b"")
    except SourceError as error:
        return Robots(problem=str(error))


def with_sitemaps(content: bytes, indexes: list[str], outdated: Collection[str] = ()) -> bytes:
    """Name each index once, and change no other byte.

    A line for the same path on another scheme or host spelling is updated; `outdated` addresses lose their lines.
    """
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise SourceError("robots.txt is UTF-16, which engines cannot read; save it as UTF-8")
    wanted = {_identity(url.encode()): url.encode() for url in indexes}
    missing, gone = dict(wanted), {_identity(url.encode()) for url in outdated}

    def update(line: re.Match[bytes]) -> bytes:
        identity = _identity(line[1])
        if identity in missing:
            return line[0].replace(line[1], missing.pop(identity), 1)
        return b"" if identity in wanted or identity in gone else line[0]

    content = _SITEMAP_LINE.sub(update, content) if content else b"User-agent: *\nDisallow:\n\n"
    ending = b"\r\n" if b"\r\n" in content else b"\n"
    if missing and content and not content.endswith((b"\n", b"\r")):
        content += ending
    return content + b"".join(b"Sitemap: " + url + ending for url in missing.values())


def _identity(url: bytes) -> bytes:
    return re.sub(rb"(?i)^https?://(?:www\.)?", b"", url).removesuffix(b".gz")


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
