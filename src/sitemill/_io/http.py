"""The one HTTP client: guarded, capped and polite. It has a thread of its own, so any caller can use it."""

import asyncio
import base64
import contextlib
import io
import re
import threading
import time
from collections import defaultdict
from collections.abc import Coroutine, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import unquote

import ada_url
import aiohttp
import yarl

from .. import __version__
from .._model import limits
from .._model.errors import OptionError, SourceError
from .._model.text import byte_size, redact
from . import guard

if TYPE_CHECKING:
    from multidict import CIMultiDictProxy

T = TypeVar("T")

AGENT = "sitemill"
ATTEMPTS = 3
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 120


class FetchError(SourceError):
    """No usable answer came. The message gives the cause without the address."""


class RedirectLoopError(FetchError):
    pass


class _TransientError(FetchError):
    pass


@dataclass
class Response:
    url: str
    status: int
    headers: "CIMultiDictProxy[str]"
    body: IO[bytes]
    redirected_from: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def transient(self) -> bool:
        return self.status in (408, 429) or self.status >= 500

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    @property
    def retry_after(self) -> float | None:
        """The pause, in seconds, that a busy server asks for."""
        value = self.headers.get("Retry-After", "").strip() if self.transient else ""
        if value.isdecimal():
            return float(value)
        moment = http_time(value)
        return None if moment is None else max(0.0, moment - time.time())

    def all(self, header: str) -> list[str]:
        return self.headers.getall(header, [])

    @property
    def location(self) -> str | None:
        """Where a redirect leads."""
        if self.status not in (301, 302, 303, 307, 308) or "Location" not in self.headers:
            return None
        try:
            return ada_url.join_url(self.url, self.headers["Location"]).partition("#")[0]
        except ValueError:
            raise FetchError("it redirects to an invalid address") from None


class _Place(NamedTuple):
    host: str
    port: str  # Empty for 80 and 443 alike, as sites move between the two.


class _Typed(NamedTuple):
    secure: bool
    headers: dict[str, str]


def _parse(url: str) -> ada_url.URL:
    try:
        parsed = ada_url.URL(url)
    except ValueError:
        raise FetchError("it is not a valid address") from None
    if parsed.protocol not in ("http:", "https:"):
        raise FetchError("it is not an http or https address")
    return parsed


def _parse_header(line: str) -> tuple[str, str]:
    if not re.fullmatch(r"(?a)[\w-]+:[^\x00-\x1f\x7f]*", line):
        raise OptionError('--header takes "Name: value" on one line')
    name, _, value = line.partition(":")
    return name.title(), value.strip()


def http_time(value: str) -> float | None:
    parts = parsedate_tz(value) if value else None
    with contextlib.suppress(ValueError, OverflowError):
        return mktime_tz(parts) if parts else None
    return None


class Client:
    def __init__(self, headers: tuple[str, ...] = (), timeout: float = 30, connections: int = 4) -> None:
        self.connections = connections
        self._headers = dict(map(_parse_header, headers))
        self._timeout = timeout
        self._typed: dict[_Place, _Typed] = {}
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._slots: dict[_Place, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(connections))
        self._not_before: dict[_Place, float] = defaultdict(float)
        self._delays: dict[_Place, float] = defaultdict(float)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="sitemill-http", daemon=True)
        self._thread.start()

    def trust(self, url: str) -> str:
        """Note an address that the user typed, and return it without credentials.

        Its host may be private, and it alone gets the user's headers.
        """
        try:
            parsed = _parse(url)
        except FetchError as error:
            raise SourceError(f"cannot read {redact(url)}: {error}") from None
        place = _Place(parsed.hostname, parsed.port)
        typed = self._typed.setdefault(place, _Typed(parsed.protocol == "https:", dict(self._headers)))
        if parsed.username or parsed.password:
            secret = f"{unquote(parsed.username)}:{unquote(parsed.password)}".encode()
            typed.headers["Authorization"] = "Basic " + base64.b64encode(secret).decode()
            parsed.username = parsed.password = ""
        return parsed.href

    def slow_down(self, url: str, seconds: float) -> None:
        parsed = _parse(url)
        self._delays[_Place(parsed.hostname, parsed.port)] = seconds

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def get(self, url: str, **how: Any) -> Response:
        return self.start(self.follow(url, **how)).result()

    async def follow(self, url: str, **how: Any) -> Response:
        """Fetch through redirects. Each hop meets the guard and the header rule anew."""
        trail: list[str] = []
        while (target := (response := await self.request(url, **how)).location) is not None:
            trail.append(url)
            if target in trail or len(trail) > limits.MAX_REDIRECTS:
                raise RedirectLoopError(f"it redirects in a loop, or over {limits.MAX_REDIRECTS} times")
            url = target
        response.redirected_from = trail
        return response

    async def request(self, url: str, attempts: int = ATTEMPTS, **how: Any) -> Response:
        """One exchange, tried again after a failure that may pass. Retry-After holds back the whole host."""
        parsed = _parse(url)
        place = _Place(parsed.hostname, parsed.port)
        attempt = 0
        while True:
            pause = FIRST_PAUSE * 2**attempt
            attempt += 1
            try:
                async with self._slots[place]:
                    while (wait := self._not_before[place] - time.monotonic()) > 0:
                        await asyncio.sleep(wait)
                    self._not_before[place] = time.monotonic() + self._delays[place]
                    response = await self._exchange(parsed, place, **how)
            except _TransientError:
                if attempt == attempts:
                    raise
            else:
                asked = response.retry_after
                if not response.transient or (asked or 0) > LONGEST_PAUSE:
                    return response
                if asked is not None or response.status == 429:
                    pause = pause if asked is None else asked
                    self._not_before[place] = max(self._not_before[place], time.monotonic() + pause)
                if attempt == attempts:
                    return response
            await asyncio.sleep(pause)

    async def _exchange(
        self,
        url: ada_url.URL,
        place: _Place,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        data: bytes | None = None,
        into: IO[bytes] | None = None,
        most: int = limits.MAX_DOWNLOAD_BYTES,
        cut: bool = False,
        html_only: bool = False,
    ) -> Response:
        """Read at most `most` bytes; more is an error unless `cut`. Compressed bodies stay compressed."""
        typed = self._typed.get(place)
        sent = {"User-Agent": f"{AGENT}/{__version__}", "Accept-Encoding": "gzip", **(headers or {})}
        if typed and (url.protocol == "https:" or not typed.secure):
            sent |= typed.headers
        body = into or io.BytesIO()
        body.seek(0)
        body.truncate()
        href = url.href
        try:
            target = yarl.URL(href, encoded=True).with_user(None)
            session = self._session(typed is not None)
            async with session.request(method, target, headers=sent, data=data, allow_redirects=False) as answer:
                response = Response(href, answer.status, answer.headers, body)
                if html_only and "html" not in (response.content_type or "html"):
                    return response
                size = 0 if cut else answer.content_length or 0
                while size <= most and (chunk := await answer.content.readany()):
                    body.write(chunk)
                    size = body.tell()
                if size > most and not cut:
                    raise FetchError(f"it is larger than {byte_size(most)}")
        except TimeoutError:
            raise _TransientError("it timed out") from None
        except aiohttp.ClientSSLError as error:
            raise FetchError(f"its TLS certificate or handshake failed: {error.os_error}") from None
        except aiohttp.ClientConnectorError as error:
            if guard.REFUSAL in str(error):
                raise FetchError(guard.REFUSAL) from None
            raise _TransientError(f"the connection failed: {error.os_error.strerror or error.os_error}") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise _TransientError(f"the answer broke off or is not HTTP ({type(error).__name__})") from None
        body.seek(0)
        return response

    def _session(self, trusted: bool) -> aiohttp.ClientSession:
        if trusted not in self._sessions:
            self._sessions[trusted] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=256, socket_factory=None if trusted else guard.public_socket),
                timeout=aiohttp.ClientTimeout(
                    total=limits.MAX_DOWNLOAD_SECONDS, sock_connect=self._timeout, sock_read=self._timeout
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                max_field_size=65_536,
            )
        return self._sessions[trusted]

    async def _shut_down(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        for session in self._sessions.values():
            await session.close()

    def close(self) -> None:
        self.start(self._shut_down()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
