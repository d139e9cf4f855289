"""Loopback stand-ins that hold requests to the published rules of Search Console and IndexNow."""

import json
import re
import socket
import time
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest
from support import shared

from sitemill._io import http


@pytest.fixture(autouse=True)
def offline_and_quick(monkeypatch):
    """No name is ever looked up, no default credentials are searched for, and retries hardly wait."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *more, **how):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return look_up(host, *more, **how)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(http, "FIRST_PAUSE", 0.001)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "absent.json")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("INDEXNOW_KEY", raising=False)


def answer(status, body=None):
    return status, {"Content-Type": "application/json"}, "" if body is None else json.dumps(body)


def google_error(status, message, reason="forbidden"):
    return answer(status, {"error": {"code": status, "message": message, "errors": [{"reason": reason}]}})


def _methods(resource):
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from _methods(inner)


class SearchConsole:
    """Routes, parameters, scopes and the shapes of bodies all come from the discovery document."""

    TOKEN = "ya29.secret-token"

    def __init__(self, site, public_key):
        self.discovery = json.loads(shared("schemas/searchconsole.v1.json").read_text())
        self.url, self.public_key = site.url, public_key
        self.sites = {"https://example.com/": "siteOwner"}
        self.sitemaps = {}
        self.failures = []
        self.inspected = []
        self.quota = 2_000
        self.scopes = set()
        site.routes |= {"/token": self.token, "*": self.call}

    def token(self, request):
        from google.auth import jwt

        try:
            claims = jwt.decode(parse_qs(request.body.decode())["assertion"][0], self.public_key)
        except ValueError:
            return answer(400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
        self.scopes = set(claims["scope"].split())
        return answer(200, {"access_token": self.TOKEN, "expires_in": 3600})

    def call(self, request):
        if self.failures:
            return self.failures.pop(0)
        if request.headers["Authorization"] != f"Bearer {self.TOKEN}":
            return google_error(401, "Invalid Credentials")
        target = urlsplit(request.path)
        for method in _methods(self.discovery):
            found = re.fullmatch("/" + re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", method["path"]), target.path)
            if found and method["httpMethod"] == request.command:
                break
        else:
            return 404, {}, "<html>Not Found</html>"
        assert self.scopes & set(method["scopes"])
        assert all(quote(unquote(part), safe="") == part for part in found.groups())
        values = {name: unquote(part) for name, part in found.groupdict().items()}
        for name, (value,) in parse_qs(target.query).items():
            assert method["parameters"][name]["location"] == "query"
            values[name] = value
        assert bool(request.body) == ("request" in method)
        if request.command == "PUT":
            assert request.headers["Content-Length"] == "0"  # Google's front end answers 411 without it.
        if request.body:
            assert request.headers["Content-Type"].startswith("application/json")
            values |= self.conforming(json.loads(request.body), method["request"])
        allowed = ["siteOwner", "siteFullUser"] + ["siteRestrictedUser"] * (request.command in ("GET", "POST"))
        if "siteUrl" in values and self.sites.get(values["siteUrl"]) not in allowed:
            return google_error(403, f"User does not have sufficient permission for site '{values['siteUrl']}'.")
        result = getattr(self, "_".join(method["id"].split(".")[-2:]))(**values)
        if isinstance(result, tuple):
            return result
        return answer(204) if result is None else answer(200, self.conforming(result, method["response"]))

    def conforming(self, value, schema):
        schema = self.discovery["schemas"][schema["$ref"]] if "$ref" in schema else schema
        assert isinstance(value, {"object": dict, "array": list, "string": str, "boolean": bool}[schema["type"]])
        if isinstance(value, dict):
            for name, inner in value.items():
                self.conforming(inner, schema["properties"][name])
        elif isinstance(value, list):
            for inner in value:
                self.conforming(inner, schema["items"])
        elif "enum" in schema:
            assert value.upper() in [name.replace("_", "") for name in schema["enum"]]
        return value

    def sites_list(self):
        entries = [{"siteUrl": site, "permissionLevel": level} for site, level in self.sites.items()]
        return {"siteEntry": entries} if entries else {}

    def sitemaps_submit(self, siteUrl, feedpath):
        self.sitemaps[siteUrl, None, feedpath] = {"path": feedpath, "isPending": True, "errors": "0", "warnings": "0"}

    def sitemaps_get(self, siteUrl, feedpath):
        return self.sitemaps.get((siteUrl, None, feedpath)) or google_error(404, "Not a known sitemap.", "notFound")

    def sitemaps_delete(self, siteUrl, feedpath):
        return None if self.sitemaps.pop((siteUrl, None, feedpath), None) else self.sitemaps_get(siteUrl, feedpath)

    def sitemaps_list(self, siteUrl, sitemapIndex=None):
        records = [record for key, record in self.sitemaps.items() if key[:2] == (siteUrl, sitemapIndex)]
        return {"sitemap": records} if records else {}

    def index_inspect(self, siteUrl, inspectionUrl, languageCode=None):
        if not inspectionUrl.startswith(siteUrl):
            return google_error(403, "You do not own this site, or the inspected URL is not part of this property.")
        if len(self.inspected) >= self.quota:
            return google_error(429, "Quota exceeded.", "rateLimitExceeded")
        self.inspected.append((inspectionUrl, time.monotonic()))
        state = {"verdict": "PASS", "coverageState": "Submitted and indexed"}
        if "/thin/" in inspectionUrl:
            state = {"verdict": "NEUTRAL", "coverageState": "Crawled - currently not indexed"}
        return {"inspectionResult": {"indexStatusResult": state}}


class IndexNow:
    """`sites` are the loopback sites whose key files it can see. `before` may give an answer of its own."""

    def __init__(self, server, *sites):
        self.url = server.url + "/indexnow"
        self.sites = {urlsplit(site.url).netloc: site for site in sites}
        self.batches = []
        self.before = lambda: None
        server.routes["/indexnow"] = lambda request: self.before() or answer(self.status(request))

    @property
    def received(self):
        return [url for batch in self.batches for url in batch]

    def status(self, request):
        body = json.loads(request.body)
        if (
            (request.command, request.headers["Content-Type"]) != ("POST", "application/json; charset=utf-8")
            or set(body) - {"keyLocation"} != {"host", "key", "urlList"}
            or not 1 <= len(body["urlList"]) <= 10_000
        ):
            return 400
        location = urlsplit(body.get("keyLocation", f"//{body['host']}/{body['key']}.txt"))
        covered = (body["host"] + location.path).rpartition("/")[0] + "/"
        if not re.fullmatch("[A-Za-z0-9-]{8,128}", body["key"]) or location.netloc != body["host"]:
            return 422
        if not all(url.partition("://")[2].startswith(covered) for url in body["urlList"]):
            return 422
        if self.sites[body["host"]].routes.get(location.path, "").strip() != body["key"]:
            return 403
        self.batches.append(body["urlList"])
        return 200 if self.batches[1:] else 202
