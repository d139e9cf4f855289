"""Sending changed URLs to IndexNow."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

import ada_url
import orjson

from .._io.http import Client
from .._io.indexnow_key import KEY, MAX_KEY_FILE_BYTES, holds_key, keys_in, write_key
from .._io.streams import unpack
from .._model.errors import OptionError, SourceError, SubmitError
from .._model.options import Progress
from .._model.text import counted, redact
from .outbox import Outbox, outbox
from .submitting import absolute, exchange, refused

ENDPOINT = "https://api.indexnow.org/indexnow"
BATCH_URLS = 10_000
_JSON = {"Content-Type": "application/json; charset=utf-8"}
_ADVICE = {
    400: "It found the request malformed; check the URLs in the changes file.",
    403: "It could not match the key with the key file; check that no firewall keeps bots from that file.",
    422: "The URLs are not on the key file's host or below its folder, or the key breaks its rules.",
    429: "It wants fewer requests; run this again later.",
}
_ABOUT_ONE_HOST = (400, 403, 422)
_UNCHECKED = "IndexNow has the URLs and has yet to check the key, so keep the key file in place."


@dataclass
class Submission:
    sent: int = 0
    requests: int = 0
    waiting: int = 0  # URLs that stay in the changes file, apart from any that a build has added meanwhile.
    notes: list[str] = field(default_factory=list)


def submit_indexnow(
    changes: str | os.PathLike[str] | None = None,
    *,
    key: str | None = None,
    key_dir: str | os.PathLike[str] | None = None,
    key_location: str | None = None,
    base_url: str | None = None,
    endpoint: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Submission:
    """Send the URLs in a changes file, and take out those accepted. Without one, only find or create the key."""
    if changes is None and key_dir is None:
        raise OptionError("give --changes FILE to send URLs, or --key-dir DIR to create a key")
    location = absolute(key_location, "--key-location") if key_location else None
    base = absolute(base_url, "--base-url") if base_url else None
    if base and location and not (base.href + "/").startswith(location.origin + _folder_of(location)):
        raise OptionError("--base-url must be at or below the folder of --key-location, which is all that a key covers")
    result = Submission()
    key = _settle_key(key, None if key_dir is None else Path(key_dir), dry_run, result.notes)
    if changes is None:
        result.notes = result.notes or [f"{key_dir} already has a key file."]
        return result
    with contextlib.closing(Client()) as client, outbox(Path(changes), dry_run) as waiting:
        scope = None
        if typed := base or location:
            client.trust(typed.href)
            scope = typed.host, base.pathname.rstrip("/") + "/" if base else _folder_of(typed)
        sender = _Sender(client, client.trust(endpoint or ENDPOINT), key, location, dry_run, result, progress)
        try:
            sender.send_all(waiting, scope)
        except SubmitError as error:
            left = f"{counted(result.sent, 'URL')} sent; the other {result.waiting:,} stay in {changes}."
            raise SubmitError(" ".join([str(error).replace(key, "<key>"), left, *result.notes])) from None
        if waiting.unreadable:
            lines = f"{counted(waiting.unreadable, 'line')} of {changes}, from line {waiting.first_unreadable:,}"
            result.notes.append(f'No {{"change": ..., "loc": "https://..."}} in {lines}; left in place.')
        if result.waiting:
            limit = "--base-url" if base else "the folder of --key-location"
            result.notes.append(f"{counted(result.waiting, 'URL')} outside {limit} left in {changes}.")
    if not result.sent and (waiting.unreadable or (result.waiting and not base)):
        raise SubmitError(" ".join(["Nothing could be sent.", *result.notes]))
    return result


def _folder_of(location: ada_url.URL) -> str:
    return location.pathname.rpartition("/")[0] + "/"


def _settle_key(key: str | None, folder: Path | None, dry_run: bool, notes: list[str]) -> str:
    if key and not KEY.fullmatch(key):
        raise OptionError("an IndexNow key is 8 to 128 letters, digits and hyphens")
    if folder is None:
        if not key:
            raise OptionError("IndexNow needs a key: give --key-dir DIR to find or create one, or set INDEXNOW_KEY")
        return key
    present = keys_in(folder)
    if len(present) > 1 and not key:
        raise OptionError(f"{folder} has {len(present)} key files; choose one with INDEXNOW_KEY")
    if key in present or (present and not key):
        return key or present[0]
    notes.append(f"{'Would create' if dry_run else 'Created'} a key file in {folder}. Publish it at the site's root.")
    return "" if dry_run else write_key(folder, key)


@dataclass
class _Sender:
    client: Client
    endpoint: str
    key: str
    location: ada_url.URL | None
    dry_run: bool
    result: Submission
    progress: Progress | None

    def send_all(self, waiting: Outbox, scope: tuple[str, str] | None) -> None:
        """One host's trouble does not hold up the others."""
        hosts = waiting.hosts()
        total = self.result.waiting = sum(hosts.values())
        only, below = scope or (None, "/")
        failures = []
        for host in [only] if only else hosts:
            for number, urls in enumerate(waiting.batches(host, below, BATCH_URLS)):
                if not self.dry_run:
                    failure = (None if number else self._check_key(urls[0])) or self._post(host, urls)
                    if failure:
                        failures.append(failure)
                        break
                    waiting.mark_sent(urls)
                self.result.sent += len(urls)
                self.result.waiting -= len(urls)
                self.result.requests += 1
                if self.progress:
                    self.progress("Sending", self.result.sent, total)
        if failures:
            more = f" {counted(len(failures) - 1, 'more host')} failed too." if failures[1:] else ""
            raise SubmitError(f"{failures[0]}{more}")

    def _check_key(self, page: str) -> SubmitError | None:
        """The engines answer 202 before they look at the key file, and then drop the URLs in silence."""
        scheme, _, rest = page.partition("://")
        url = self.location.href if self.location else f"{scheme}://{rest.split('/')[0].split('?')[0]}/{self.key}.txt"
        try:
            response = self.client.get(url, most=MAX_KEY_FILE_BYTES, cut=True, headers={"Accept-Encoding": "identity"})
            if response.ok and holds_key(unpack(response.body.read(), MAX_KEY_FILE_BYTES), self.key):
                return None
            cause = "it holds something other than the key" if response.ok else f"HTTP {response.status}"
        except SourceError as error:
            cause = str(error)
        return SubmitError(f"the key file {redact(url)} is not in place: {cause}. Publish it first.")

    def _post(self, host: str, urls: list[str]) -> SubmitError | None:
        located = {"keyLocation": self.location.href} if self.location else {}
        body = orjson.dumps({"host": host, "key": self.key, **located, "urlList": urls})
        response, said = exchange(self.client, "IndexNow", "POST", self.endpoint, headers=_JSON, data=body)
        if response.status == 202 and _UNCHECKED not in self.result.notes:
            self.result.notes.append(_UNCHECKED)
        if response.status in (200, 202):
            return None
        error = refused(
            f"For {host}, IndexNow", response.status, said.replace(self.key, "<key>"), _ADVICE.get(response.status)
        )
        if response.status in _ABOUT_ONE_HOST:
            return error
        raise error
