"""What the submitting jobs share: absolute addresses, and requests that back off."""

from typing import Any

import ada_url

from .._io.http import Client, FetchError, Response
from .._io.store import HTTP_URL
from .._io.streams import unpack
from .._model import limits
from .._model.errors import OptionError, SourceError, SubmitError
from .._model.text import redact

ATTEMPTS = 6
_MAX_ANSWER_BYTES = 32 * limits.MEBIBYTE  # Room for Search Console's list of 50,000 files.


def absolute(url: str, what: str) -> ada_url.URL:
    """An address that is to be handed to an engine."""
    if not HTTP_URL.match(url) or not url.isprintable() or not ada_url.check_url(url):
        raise OptionError(f'{what} must be a full address such as https://example.com/..., not "{redact(url)}"')
    parsed = ada_url.URL(url)
    if parsed.username or parsed.password:
        raise OptionError(f"{what} must not hold a password, as it is made public")
    parsed.hash = ""
    return parsed


def exchange(client: Client, service: str, method: str, url: str, **how: Any) -> tuple[Response, str]:
    """The final response and its text. Redirects are not followed: they would carry a key or a token elsewhere."""
    try:
        response = client.start(client.request(url, ATTEMPTS, method=method, most=_MAX_ANSWER_BYTES, **how)).result()
    except FetchError as error:
        raise SubmitError(f"cannot reach {service} at {ada_url.URL(url).origin}: {error}") from None
    try:
        return response, unpack(response.body.read(), _MAX_ANSWER_BYTES).decode(errors="replace")
    except SourceError:
        return response, ""


def refused(service: str, status: int, said: str, advice: str | None) -> SubmitError:
    """One line: the status, the service's own words if they are not a web page, and what to do."""
    usual = "It kept failing through several retries; try again later." if status >= 500 else "Check --endpoint."
    words = "" if said.lstrip().startswith("<") else " ".join(said.split())[:200]
    return SubmitError(f"{service} answered HTTP {status}{f' ({redact(words)})' if words else ''}. {advice or usual}")
