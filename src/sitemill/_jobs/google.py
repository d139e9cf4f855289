"""Google Search Console: submitting sitemaps, and asking what became of them."""

import builtins
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Any, Self
from urllib.parse import quote

import ada_url

from .._io.http import Client
from .._model.errors import OptionError, SubmitError
from .._model.options import Progress
from .._model.text import counted, redact
from .google_auth import LOGIN, Account
from .submitting import absolute, exchange, refused

ENDPOINT = "https://searchconsole.googleapis.com/"
INSPECTIONS_A_DAY = 2_000
_SITES = "webmasters/v3/sites"
_INSPECT = "v1/urlInspection/index:inspect"
_DOMAIN = "sc-domain:"
_AT_ONCE = 8
# Seconds between requests. The quotas are 600 inspections a minute, and for other calls 20 a second and 200 a minute.
_INSPECTION_PACE, _EARLY_PACE, _LATER_PACE, _EARLY_CALLS = 0.105, 0.055, 0.32, 10


@dataclass
class SitemapStatus:
    url: str
    is_index: bool
    pending: bool
    last_submitted: str | None
    last_downloaded: str | None
    urls: int
    errors: int
    warnings: int


@dataclass
class FileCoverage:
    sitemap: str
    urls: int
    inspected: int = 0
    indexed: int = 0
    not_indexed: dict[str, int] = field(default_factory=dict)  # By Google's reason.
    examples: dict[str, str] = field(default_factory=dict)  # A URL for each reason.


@dataclass
class Inspection:
    files: list[FileCoverage]
    notes: list[str]
    complete: bool


def _status(record: dict[str, Any]) -> SitemapStatus:
    """Counts come as strings, and a pending record lacks most fields."""
    pages = (kind for kind in record.get("contents", []) if kind.get("type", "").lower() == "web")
    return SitemapStatus(
        url=record.get("path", ""),
        is_index=record.get("isSitemapsIndex", False),
        pending=record.get("isPending", False),
        last_submitted=record.get("lastSubmitted"),
        last_downloaded=record.get("lastDownloaded"),
        urls=sum(int(kind.get("submitted", 0)) for kind in pages),
        errors=int(record.get("errors", 0)),
        warnings=int(record.get("warnings", 0)),
    )


def _property(site: str) -> str:
    if site.lower().startswith(_DOMAIN):
        return site.lower().rstrip("/")
    if "://" not in site:
        raise OptionError(f'--site is https://example.com/ or sc-domain:example.com, not "{redact(site)}"')
    return absolute(site, "--site").href.rstrip("/") + "/"


def _covers(site: str, url: str) -> bool:
    if site.startswith(_DOMAIN):
        return ada_url.check_url(url) and f".{ada_url.URL(url).hostname}".endswith("." + site.removeprefix(_DOMAIN))
    return (url + "/").startswith(site)


class SearchConsole:
    """The API for one account. Without `site`, each call uses the account's property that covers its URL.

    A dry run needs no credentials: it sends Google nothing and lists the requests in `withheld`.
    """

    def __init__(
        self, site: str | None = None, credentials: Any = None, *, endpoint: str | None = None, dry_run: bool = False
    ) -> None:
        self.site = _property(site) if site else None
        self.dry_run = dry_run
        self.withheld: builtins.list[str] = []
        self._account = None if dry_run else Account(credentials)
        self._calls = 0
        self._client = Client(connections=_AT_ONCE)
        self._endpoint = self._client.trust(endpoint or ENDPOINT).rstrip("/") + "/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def submit(self, sitemap: str) -> str:
        """Returns the property that was used."""
        return self._about("PUT", sitemap)[0]

    def delete(self, sitemap: str) -> str:
        """Returns the property that was used."""
        return self._about("DELETE", sitemap)[0]

    def status(self, sitemap: str) -> SitemapStatus | None:
        """None in a dry run."""
        record = self._about("GET", sitemap)[1]
        return None if self.dry_run else _status(record)

    def list(self, index: str | None = None) -> builtins.list[SitemapStatus]:
        """An index's files; or the sitemaps of the property, or else of all the account's properties."""
        index = index and absolute(index, "an index").href
        sites = [self._site_for(index)] if index else [self.site] if self.site else [*self._properties]
        query = f"?sitemapIndex={quote(index, safe='')}" if index else ""
        answers = (self._call("GET", f"{_SITES}/{quote(site, safe='')}/sitemaps{query}", site) for site in sites)
        return [_status(record) for answer in answers for record in answer.get("sitemap", [])]

    def inspect(self, source: Any, sample: int = 20, *, progress: Progress | None = None) -> Inspection:
        """Ask about a random `sample` of each file's URLs. If Google stops answering, what it said so far is kept."""
        from .sampling import sample_files  # Only this call needs Polars.

        drawn = sample_files(source, sample, INSPECTIONS_A_DAY)
        files = {name: FileCoverage(redact(name), urls) for name, urls in drawn.sizes.items()}
        result = Inspection([*files.values()], drawn.notes, drawn.complete)
        sites = {loc: self._find_site(loc) for _, loc in drawn.picks}
        picks = [(name, loc) for name, loc in drawn.picks if sites[loc]]
        if not picks:
            raise self._uncovered(drawn.picks[0][1])
        if outside := len(drawn.picks) - len(picks):
            result.notes.append(f"Not asked about, for lying outside the property: {counted(outside, 'sampled URL')}.")
        if self.dry_run:
            self.withheld.append(f"POST {self._endpoint}{_INSPECT} for {counted(len(picks), 'URL')}")
            return result
        done = 0
        try:
            for name, loc, state in self._inspections(picks, sites):
                _tally(files[name], loc, state)
                done += 1
                if progress:
                    progress("Inspecting", done, len(picks))
        except SubmitError as error:
            if not done:
                raise
            result.notes.append(f"Stopped after {done:,} of {len(picks):,} URLs. {error}")
            result.complete = False
        return result

    def _inspections(
        self, picks: builtins.list[tuple[str, str]], sites: dict[str, str]
    ) -> Iterator[tuple[str, str, dict[str, Any]]]:
        stopped = Event()
        failures = []

        def ask(pick: tuple[str, str]) -> dict[str, Any] | None:
            body = {"inspectionUrl": pick[1], "siteUrl": sites[pick[1]], "languageCode": "en-US"}
            try:
                return None if stopped.is_set() else self._call("POST", _INSPECT, body["siteUrl"], body)
            except SubmitError as error:
                failures.append(error)
                stopped.set()
                return None

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            try:
                for (name, loc), answer in zip(picks, pool.map(ask, picks), strict=True):
                    if answer is not None:
                        yield name, loc, answer.get("inspectionResult", {}).get("indexStatusResult", {})
            finally:
                stopped.set()
        if failures:
            raise failures[0]

    def _about(self, method: str, sitemap: str) -> tuple[str, dict[str, Any]]:
        url = absolute(sitemap, "a sitemap").href
        site = self._site_for(url)
        return site, self._call(method, f"{_SITES}/{quote(site, safe='')}/sitemaps/{quote(url, safe='')}", site)

    @cached_property
    def _properties(self) -> dict[str, bool]:
        """Whether the account may submit to each."""
        entries = self._call("GET", _SITES, "the property").get("siteEntry", [])
        # The discovery document has SITE_OWNER where responses have siteOwner.
        levels = {entry["siteUrl"]: entry.get("permissionLevel", "").lower() for entry in entries}
        return {site: "restricted" not in level for site, level in levels.items() if "unverified" not in level}

    def _find_site(self, url: str) -> str:
        if self.site:
            return self.site if _covers(self.site, url) else ""
        if self.dry_run:
            return ada_url.URL(url).origin + "/" if ada_url.check_url(url) else ""
        covering = (site for site in self._properties if _covers(site, url))
        return max(covering, key=lambda site: (self._properties[site], "://" in site, len(site)), default="")

    def _site_for(self, sitemap: str) -> str:
        """A typed property is taken as it is: Google allows a sitemap on another verified site."""
        if site := self.site or self._find_site(sitemap):
            return site
        raise self._uncovered(sitemap)

    def _uncovered(self, url: str) -> SubmitError:
        if self.site or not self._account:
            return SubmitError(f"{redact(url)} is not in the property {self.site or 'of any site'}")
        known = ", ".join([*self._properties][:5]) or "none"
        return SubmitError(
            f"{self._account.name} has no property that covers {redact(url)} (it has {known})."
            " Add it as a full user under Settings > Users and permissions in Search Console, or give --site."
        )

    def _call(self, method: str, path: str, site: str, body: dict[str, str] | None = None) -> dict[str, Any]:
        url = self._endpoint + path
        if self._account is None:
            self.withheld.append(f"{method} {url}")
            return {}
        self._calls += 1
        pace = _INSPECTION_PACE if body else _EARLY_PACE if self._calls <= _EARLY_CALLS else _LATER_PACE
        self._client.slow_down(url, pace)
        headers = self._account.headers() | ({"Content-Type": "application/json"} if body else {})
        data = json.dumps(body).encode() if body else None
        response, text = exchange(self._client, "Search Console", method, url, headers=headers, data=data)
        try:
            answer = json.loads(text or "{}")
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise refused("Search Console", response.status, text or "not JSON", None)
        if not response.ok:
            error = answer.get("error")
            said = str(error.get("message", "") if isinstance(error, dict) else error or "")
            said = said.replace(headers["authorization"].removeprefix("Bearer "), "***")
            raise refused("Search Console", response.status, said, _advice(response.status, text, site, self._account))
        return answer


def _tally(file: FileCoverage, loc: str, state: dict[str, Any]) -> None:
    file.inspected += 1
    if state.get("verdict") in ("PASS", "PARTIAL"):
        file.indexed += 1
    else:
        reason = state.get("coverageState") or "Unknown"
        file.not_indexed[reason] = file.not_indexed.get(reason, 0) + 1
        file.examples.setdefault(reason, redact(loc))


def _advice(status: int, answer: str, site: str, account: Account) -> str | None:
    quota = f"The quota is used up: a property has {INSPECTIONS_A_DAY:,} inspections a day. Try again later."
    if status == 403:  # One status for several causes, told apart by the reason in the body.
        for reasons, advice in (
            (("quota project",), 'Run "gcloud auth application-default set-quota-project PROJECT".'),
            (("service_disabled", "accessnotconfigured"), "Enable the Search Console API in the Cloud project."),
            (("scope_insufficient", "authentication scopes"), f'Sign in again with "{LOGIN}".'),
            (("limitexceeded", "quotaexceeded"), quota),
        ):
            if any(reason in answer.lower() for reason in reasons):
                return advice
    return {
        400: f"Check that the address is complete and lies within {site}.",
        401: "The token was not accepted; check that the key is still active and the clock is right.",
        403: f"Add {account.name} to {site} as an owner or full user, and spell the property as Search Console does.",
        404: f'It knows no such sitemap in {site}; "sitemill submit google list" shows those it has.',
        429: quota,
    }.get(status)
