"""Publishing to a real S3 server on loopback."""

import gzip
import logging
import os
import threading
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import boto3
import pytest
from moto.server import create_backend_app
from support import BASE, run, sitemapindex, urlset
from werkzeug.serving import make_server

import sitemill

SECRET = "wJalrXUtnFEMIsecret"
PUBLIC = "https://cdn.example/maps"
NOW = datetime(2026, 6, 1, tzinfo=UTC)
PAGES = dict.fromkeys(range(40), "2026-01-01")


class Server:
    """moto, with a log of requests and a way to refuse some."""

    def __init__(self):
        self.moto = create_backend_app("s3")
        self.requests = []
        self.refuses = lambda method, key: False

    def __call__(self, environ, start_response):
        method, key = environ["REQUEST_METHOD"], environ["PATH_INFO"][1:].partition("/")[2]
        if self.refuses(method, key):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start_response("403 Forbidden", [("Content-Type", "application/xml")])
            error = (
                f"<Code>AccessDenied</Code><Message>Access Denied</Message><AWSAccessKeyId>{SECRET}</AWSAccessKeyId>"
            )
            return [f"<Error>{error}</Error>".encode()]
        self.requests.append((method, key, "HTTP_RANGE" in environ))
        return self.moto(environ, start_response)


@pytest.fixture(scope="module")
def server():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = Server()
    listener = make_server("127.0.0.1", 0, app, threaded=True)
    app.url = f"http://127.0.0.1:{listener.port}"
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": SECRET}
    app.client = boto3.Session(region_name="us-east-1", **keys).client("s3", endpoint_url=app.url)
    threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
    yield app
    listener.shutdown()


class Bucket:
    def __init__(self, server):
        self.server, self.name = server, uuid.uuid4().hex
        self.url = f"s3://{self.name}/maps"
        server.client.create_bucket(Bucket=self.name)

    def build(self, pages=PAGES, **options):
        self.server.requests.clear()
        usual = {"base_url": BASE, "public_url": PUBLIC, "max_urls": 10, "now": NOW}
        return sitemill.build([sitemill.Page(f"/{n}", day) for n, day in pages.items()], self.url, **usual | options)

    def asked(self, method):
        """The sitemap files that the last build put, deleted or downloaded in full."""
        keys = [key for each, key, ranged in self.server.requests if each == method and not ranged]
        return [key.removeprefix("maps/") for key in keys if key and "/." not in key]

    def names(self):
        listing = self.server.client.list_objects_v2(Bucket=self.name)
        return [each["Key"].removeprefix("maps/") for each in listing.get("Contents", [])]

    def get(self, name):
        return self.server.client.get_object(Bucket=self.name, Key=f"maps/{name}")

    def read(self, name):
        return self.get(name)["Body"].read()

    def put(self, name, text):
        self.server.client.put_object(Bucket=self.name, Key=f"maps/{name}", Body=text.encode())


@pytest.fixture
def bucket(server, monkeypatch):
    """Keys and endpoint are all given, so the client never looks for an instance's credentials."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": SECRET, "REGION": "us-east-1", "ALLOW_HTTP": "true"}
    for name, value in (settings | {"ENDPOINT_URL": server.url}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(server, "refuses", lambda method, key: False)
    return Bucket(server)


@pytest.mark.parametrize(
    ("options", "child", "kind"),
    [
        ({}, "sitemap-1.xml", "application/xml"),
        ({"gzip": True}, "sitemap-1.xml.gz", "application/gzip"),
        ({"format": "txt"}, "sitemap-1.txt", "text/plain; charset=utf-8"),
        ({"pattern": "карта 100%-N.xml"}, "карта 100%-1.xml", "application/xml"),
    ],
)
def test_labels_order_and_a_rebuild_that_moves_nothing(bucket, options, child, kind):
    bucket.build(**options)
    assert (len(bucket.names()), bucket.asked("PUT")[4:]) == (5, ["sitemap.xml"])
    for name, expected in {child: kind, "sitemap.xml": "application/xml"}.items():
        stored = bucket.get(name)
        assert (stored["ContentType"], stored["CacheControl"]) == (expected, "public, max-age=300")
        assert "ContentEncoding" not in stored
    assert f"{BASE}/9".encode() in (gzip.decompress if child.endswith(".gz") else bytes)(bucket.read(child))
    assert bucket.read("sitemap.xml").count(f"<loc>{PUBLIC}/".encode()) == 4
    bucket.build(**options)
    assert (bucket.asked("PUT"), bucket.asked("GET")) == ([], ["sitemap.xml"])


def test_only_changed_files_are_downloaded_and_uploaded(bucket):
    bucket.build()
    pages = {99: "2026-02-02"} | {n: day for n, day in PAGES.items() if n != 3} | {25: "2026-03-03"}
    assert bucket.build(pages).changes == {"added": 1, "changed": 1, "removed": 1}
    assert sorted(bucket.asked("GET")) == ["sitemap-1.xml", "sitemap-3.xml", "sitemap.xml"]
    new, *changed, last = bucket.asked("PUT")
    assert (new, sorted(changed), last) == ("sitemap-5.xml", ["sitemap-1.xml", "sitemap-3.xml"], "sitemap.xml")
    bucket.build(pages)
    assert (bucket.asked("PUT"), bucket.asked("GET")) == ([], ["sitemap.xml"])


def test_shuffled_input_uploads_nothing(bucket):
    bucket.build()
    bucket.build(dict(reversed(PAGES.items())))
    assert bucket.asked("PUT") == []


def test_a_prefix_needs_a_public_url_and_the_root_does_not(bucket):
    with pytest.raises(sitemill.OptionError, match="--public-url"):
        bucket.build(public_url=None)
    assert bucket.names() == []
    bucket.url = f"s3://{bucket.name}/"
    assert bucket.build(public_url=None).indexes[0].url == f"{BASE}/sitemap.xml"
    assert "sitemap.xml" in bucket.names()


@pytest.mark.parametrize("format", ["xml", "txt"])
def test_a_file_is_emptied_after_the_index_and_deleted_after_thirty_days(bucket, format):
    fewer, last = {n: PAGES[n] for n in range(30)}, f"sitemap-4.{format}"
    bucket.build(format=format)
    bucket.build(fewer, format=format)
    assert (bucket.asked("PUT"), BASE.encode() in bucket.read(last)) == (["sitemap.xml", last], False)
    bucket.build(fewer, format=format, now=NOW + timedelta(days=29))
    assert (bucket.asked("PUT"), len(bucket.names())) == ([], 5)
    bucket.build(fewer, format=format, now=NOW + timedelta(days=31))
    assert (last in bucket.names(), len(bucket.names())) == (False, 4)


@pytest.mark.parametrize("refused", ["sitemap-5.xml", "sitemap-1.xml", "sitemap.xml"])
def test_after_a_failed_upload_the_old_index_stands_and_the_next_run_finishes(bucket, refused):
    bucket.build()
    index, pages = bucket.read("sitemap.xml"), PAGES | {0: "2026-02-02", 99: "2026-02-02"}
    bucket.server.refuses = lambda method, key: (method, key) == ("PUT", f"maps/{refused}")
    with pytest.raises(sitemill.PublishError, match="AccessDenied") as caught:
        bucket.build(pages, changes="changes.jsonl")
    assert (SECRET in str(caught.value), bucket.read("sitemap.xml")) == (False, index)
    bucket.server.refuses = lambda method, key: False
    report = bucket.build(pages, changes="changes.jsonl")
    assert (len(bucket.names()), report.files[0].lastmod) == (6, "2026-02-02")
    assert len(set(Path("changes.jsonl").read_text().splitlines())) == 2


@pytest.mark.parametrize(
    "refused",
    [("GET", ""), ("GET", "maps/sitemap.xml"), ("GET", "maps/sitemap-1.xml"), ("HEAD", "maps/sitemap-2.xml")],
    ids=str,
)
def test_a_set_that_cannot_be_read_is_not_taken_for_a_missing_one(bucket, refused):
    bucket.build()
    bucket.server.refuses = lambda *request: request == refused
    with pytest.raises(sitemill.PublishError, match=r"AccessDenied|403"):
        bucket.build(PAGES | {0: "2026-02-02"})
    assert bucket.asked("PUT") == []


def test_damaged_and_missing_objects_are_reported_and_put_back(bucket):
    bucket.build()
    whole = {name: bucket.read(name) for name in ("sitemap-1.xml", "sitemap-2.xml")}
    bucket.put("sitemap-1.xml", "")
    bucket.server.client.delete_object(Bucket=bucket.name, Key="maps/sitemap-2.xml")
    assert [(each.rule, each.count) for each in bucket.build().findings] == [("previous-set-damaged", 2)]
    assert sum(bucket.read(name).count(b"<url>") for name in bucket.names()) == 40
    assert all(bucket.read(name).endswith(b"</urlset>\n") for name in whole)


def test_another_generators_objects_are_refused_until_adopted(bucket):
    theirs = {"sitemap.xml": sitemapindex(f"{PUBLIC}/posts.xml"), "posts.xml": urlset(f"{BASE}/post"), "a.html": "a"}
    for name, text in theirs.items():
        bucket.put(name, text)
    with pytest.raises(sitemill.RefusedError, match="--adopt"):
        bucket.build()
    bucket.build(adopt=True)
    backups = {name.rpartition("/")[2]: bucket.read(name).decode() for name in bucket.names() if "backup" in name}
    assert backups | {"a.html": bucket.read("a.html").decode()} == theirs
    assert b"<url>" not in bucket.read("posts.xml")


def test_one_set_per_host(bucket):
    urls = ["https://a.example/1", "https://b.example/2"]
    for _ in range(2):
        bucket.server.requests.clear()
        sitemill.build(urls, bucket.url, by_host=True, public_url=PUBLIC)
    assert bucket.names() == [f"{host}.example/sitemap{n}.xml" for host in "ab" for n in ("-1", "")]
    assert bucket.asked("PUT") == []


def test_a_bucket_as_the_previous_set_and_a_dry_run(bucket):
    bucket.build()
    assert bucket.build(PAGES | {99: None}, dry_run=True).changes["added"] == 1
    assert bucket.asked("PUT") == []
    pages = [sitemill.Page(f"/{n}", day) for n, day in reversed(PAGES.items())]
    sitemill.build(pages, "out", base_url=BASE, max_urls=10, previous=bucket.url)
    assert Path("out/sitemap-1.xml").read_bytes() == bucket.read("sitemap-1.xml")


@pytest.mark.parametrize(
    ("out", "environment", "cause"),
    [
        ("s3://absent", {}, "NoSuchBucket"),
        ("s3://", {}, "s3://"),
        (f"s3://key:{SECRET}@absent/", {}, "environment"),
        ("s3://absent", {"AWS_ALLOW_HTTP": "false"}, "AWS_ALLOW_HTTP"),
    ],
)
def test_wrong_settings_get_one_line(bucket, monkeypatch, out, environment, cause):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    result = run("build", "-", "--out", out, stdin=f"{BASE}/a\n")
    assert (result.exit_code, result.stderr.count("\n"), SECRET in result.stderr) == (2, 1, False), result.stderr
    assert cause in result.stderr
