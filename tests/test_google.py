import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import rsa
from engines import SearchConsole, google_error, offline_and_quick  # noqa: F401
from support import BASE, run, sitemapindex, urlset

import sitemill
from sitemill._jobs import google as client
from sitemill._jobs.sampling import sample_files

INDEX = f"{BASE}/sitemap.xml"
SITE = BASE + "/"
ROBOT = "robot@project.iam.gserviceaccount.com"


def key_pair():
    key = rsa.generate_private_key(65537, 2048)
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()).decode()
    return private, key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)


PRIVATE, PUBLIC = key_pair()


@pytest.fixture
def api(site):
    key = {"type": "service_account", "project_id": "project", "client_email": ROBOT, "private_key": PRIVATE}
    Path("key.json").write_text(json.dumps(key | {"token_uri": site.url + "/token"}))
    return SearchConsole(site, PUBLIC)


def google(api, *arguments, credentials=("--credentials", "key.json")):
    result = run("submit", "google", *arguments, "--endpoint", api.url, *credentials)
    assert not any(secret in result.output for secret in (api.TOKEN, PRIVATE[40:80]))
    return result


def test_submit_status_list_and_delete(api):
    url = f"{BASE}/a b/sitemap.xml?part=1&x=%2F"
    sent = url.replace(" ", "%20")
    assert google(api, url).exit_code == 0
    assert list(api.sitemaps) == [(SITE, None, sent)]
    assert google(api, "status", url).stdout == f"{sent}  not read yet, pending, 0 URLs found, 0 errors, 0 warnings\n"
    assert json.loads(google(api, "list", "--json").stdout)["url"] == sent
    assert google(api, "delete", url).exit_code == 0
    assert google(api, "list").stderr == "0 sitemaps\n"
    assert "submit google list" in google(api, "delete", url).stderr


def test_the_status_of_an_index_has_its_files(api):
    counts = [{"type": "web", "submitted": "1200", "indexed": "0"}, {"type": "image", "submitted": "7"}]
    record = {"lastDownloaded": "2026-03-01T10:00:00.000Z", "errors": "2", "warnings": "1", "contents": counts}
    api.sitemaps[SITE, None, INDEX] = record | {"path": INDEX, "isSitemapsIndex": True}
    api.sitemaps[SITE, INDEX, "child"] = record | {"path": f"{BASE}/\x1b[2Jsitemap-1.xml"}
    result = google(api, "status", INDEX)
    assert result.stdout.splitlines()[1] == (
        rf"{BASE}/\x1b[2Jsitemap-1.xml  read 2026-03-01T10:00:00.000Z, 1,200 URLs found, 2 errors, 1 warning"
    )
    assert "sitemill check" in result.stderr


@pytest.mark.parametrize(
    ("sites", "flags", "used"),
    [
        ({"sc-domain:example.com": "siteFullUser", "sc-domain:ample.com": "siteOwner"}, [], "sc-domain:example.com"),
        ({"sc-domain:example.com": "siteOwner", SITE: "siteOwner", f"{BASE}/s/": "siteOwner"}, [], SITE),
        ({"sc-domain:example.com": "siteOwner", SITE: "siteRestrictedUser"}, [], "sc-domain:example.com"),
        ({SITE: "siteOwner"}, ["--site", "HTTPS://Example.com"], SITE),
        ({"sc-domain:other.example": "siteOwner"}, ["--site", "sc-domain:other.example"], "sc-domain:other.example"),
    ],
)
def test_which_property_is_used(api, sites, flags, used):
    api.sites = sites
    assert google(api, "submit", INDEX, *flags).stderr == f"Submitted {INDEX} to {used}\n"
    assert list(api.sitemaps) == [(used, None, INDEX)]


@pytest.mark.parametrize("flags", [[], ["--site", SITE]])
def test_an_account_without_access_is_told_whom_to_add(api, flags):
    api.sites = {SITE: "siteUnverifiedUser"}
    result = google(api, INDEX, *flags)
    assert (result.exit_code, ROBOT in result.stderr, "full user" in result.stderr) == (2, True, True)


def test_default_credentials_from_the_environment(api, monkeypatch):
    assert "--credentials KEY.json" in google(api, INDEX, credentials=()).stderr
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "key.json")
    assert google(api, INDEX, credentials=()).exit_code == 0


def test_a_credentials_object_gets_its_scope_and_one_token(api, site):
    from google.oauth2.service_account import Credentials

    with sitemill.SearchConsole(SITE, Credentials.from_service_account_file("key.json"), endpoint=api.url) as console:
        console.submit(INDEX)
        assert console.status(INDEX).pending
    assert [request.path for request in site.requests].count("/token") == 1


def test_a_revoked_key(api):
    api.public_key = key_pair()[1]
    assert "still active" in google(api, INDEX).stderr


@pytest.mark.parametrize("content", ["", "[]", "{}", PRIVATE, "damaged"], ids=range(5))
def test_a_bad_key_file_is_named_and_not_quoted(api, content):
    key = Path("key.json")
    key.write_text(key.read_text().replace("BEGIN", "") if content == "damaged" else content)
    assert "is not a service account's JSON key" in google(api, INDEX).stderr


def test_a_key_pasted_for_its_file_name_is_not_echoed(api):
    assert google(api, INDEX, credentials=("--credentials", Path("key.json").read_text())).exit_code == 2


def test_backs_off_until_it_is_accepted(api):
    api.failures = [google_error(429, "Slow down"), google_error(500, "Backend Error"), (503, {}, "<html>")]
    assert (google(api, INDEX, "--site", SITE).exit_code, len(api.sitemaps)) == (0, 1)


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (google_error(400, "Could not process sitemap", "invalidParameter"), "lies within"),
        (google_error(401, f"Invalid token {SearchConsole.TOKEN}"), "token was not accepted"),
        (google_error(403, "API has not been used in project 1", "accessNotConfigured"), "Enable the Search Console"),
        (google_error(403, "The API requires a quota project", "SERVICE_DISABLED"), "set-quota-project"),
        (google_error(403, "Request had insufficient authentication scopes."), "--scopes="),
        (google_error(403, "Too many", "dailyLimitExceeded"), "quota is used up"),
        (google_error(429, "Quota exceeded"), "quota is used up"),
        ((502, {}, "<html>Bad Gateway</html>"), "try again later"),
        ((200, {}, "<html>A portal</html>"), "Check --endpoint"),
        ((307, {"Location": "/elsewhere"}, ""), "Check --endpoint"),
    ],
)
def test_errors_become_advice(api, failure, advice):
    api.failures = [failure] * 6
    result = google(api, INDEX, "--site", SITE)
    assert (result.exit_code, result.stderr.count("\n"), advice in result.stderr) == (2, 1, True), result.stderr


def write_set(**sizes):
    for name, size in sizes.items():
        Path(f"{name}.xml").write_text(urlset(*(f"{BASE}/{name}/{number}" for number in range(size))))
    Path("sitemap.xml").write_text(sitemapindex(*(f"{BASE}/{name}.xml" for name in sizes)))


@pytest.mark.parametrize("arguments", [[INDEX], ["delete", INDEX], ["status", INDEX], ["list"], ["inspect", "."]])
def test_a_dry_run_needs_no_credentials_and_sends_nothing(api, site, arguments):
    write_set(good=3)
    result = google(api, *arguments, "--dry-run", credentials=())
    assert (result.exit_code, result.stdout, site.requests) == (0, "", [])
    assert result.stderr.startswith("Would send ")


def test_inspect_reports_each_file_and_keeps_to_the_rate(api):
    write_set(good=50, thin=3)
    result = google(api, "inspect", "sitemap.xml", "--sample", 5, "--json")
    good, thin = map(json.loads, result.stdout.splitlines())
    assert (good["urls"], good["inspected"], good["indexed"]) == (50, 5, 5)
    assert (thin["inspected"], thin["indexed"], thin["not_indexed"]) == (3, 0, {"Crawled - currently not indexed": 3})
    urls, times = zip(*api.inspected, strict=True)
    assert len(set(urls)) == 8
    assert times[-1] - times[0] > 0.5


def test_inspect_shares_a_days_quota_between_the_files(api, monkeypatch):
    monkeypatch.setattr(client, "INSPECTIONS_A_DAY", 4)
    write_set(good=50, thin=50)
    result = google(api, "inspect", ".")
    assert [line.partition("  ")[2][:15] for line in result.stdout.splitlines()] == [
        "50 URLs, 2 of 2",
        "50 URLs, 0 of 2",
    ]
    assert "cut to 4 URLs" in result.stderr


def test_inspect_keeps_its_answers_when_the_quota_runs_out(api, monkeypatch):
    monkeypatch.setattr(client, "_INSPECTION_PACE", 0.02)
    api.quota = 3
    write_set(good=500)
    result = google(api, "inspect", ".", "--sample", 500)
    assert (result.exit_code, "3 of 3 sampled" in result.stdout) == (1, True)
    assert "Stopped after 3 of 500" in result.stderr


def test_inspect_spends_no_quota_outside_the_property(api):
    Path("sitemap.xml").write_text(urlset(f"{BASE}/a", "https://other.example/b", "not a url"))
    result = google(api, "inspect", "sitemap.xml")
    assert ([url for url, _ in api.inspected], "2 sampled URLs" in result.stderr) == ([f"{BASE}/a"], True)


def test_the_sample_spreads_over_a_file_of_many_batches():
    Path("urls.txt").write_text("".join(f"{BASE}/{'x' * 80}/{number}\n" for number in range(100_000)))
    drawn = sample_files("urls.txt", 400, 2_000)
    assert (list(drawn.sizes.values()), len(drawn.picks)) == ([100_000], 400)
    assert {int(loc.rpartition("/")[2]) // 10_000 for _, loc in drawn.picks} == set(range(10))
