import contextlib
import gc
import signal
import socket
import sqlite3
import time
from pathlib import Path
from typing import Any, NamedTuple

import database_servers
import pytest
from database_servers import PASSWORD, USER
from lxml import etree
from support import BASE, assert_valid, content, need, run, set_entries, set_files, set_locs

import sitemill
from sitemill._sources import sql

PRODUCTS = 3_500
SLUGS = [f"item-{number}" for number in range(PRODUCTS)]
TEMPLATE = {"base_url": BASE, "template": "/p/{slug}"}


class Shop(NamedTuple):
    url: str
    admin: Any

    def execute(self, statement):
        cursor = self.admin.cursor()
        cursor.execute(statement)
        return list(cursor.fetchall()) if cursor.description else None


def stocked(url, admin):
    shop = Shop(url, admin)
    shop.execute("create table products (id integer primary key, slug varchar(80), shelf integer, updated_at date)")
    rows = ", ".join(f"({n}, '{slug}', {n // 300}, '2024-05-{n % 28 + 1:02}')" for n, slug in enumerate(SLUGS))
    shop.execute(f"insert into products values {rows}")
    return shop


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("a b#") / "shop.db"
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as admin:
        yield stocked(str(path), admin)


@pytest.fixture(scope="module")
def postgresql():
    need(database_servers.find("initdb"), "PostgreSQL")
    with database_servers.postgresql() as server:
        yield stocked(*server)


@pytest.fixture(scope="module")
def mariadb():
    need(database_servers.find("mariadbd"), "MariaDB")
    with database_servers.mariadb() as server:
        yield stocked(*server)


@pytest.fixture(params=["sqlite", "postgresql", "mariadb"])
def shop(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgresql", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


def sessions(server):
    if server.url.startswith("postgres"):
        return server.execute("select pid from pg_stat_activity where application_name = 'sitemill'")
    return server.execute(f"select id from information_schema.processlist where user = '{USER}'")


def assert_no_session(server):
    deadline = time.monotonic() + 10
    while sessions(server):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("key", [[], ["--key", "ID"], ["--key", "slug"], ["--key", "shelf"], ["--key", "updated_at"]])
def test_every_row_is_written_once(shop, key, monkeypatch):
    monkeypatch.setattr(sql, "BATCH_ROWS", 700)
    query = "select * from products where slug like 'item%' and ' >= ?' <> '%s' -- all\n;"
    arguments = ["--query", query, "--template", "/p/{slug}", "--base-url", BASE, "--out", "out", *key]
    result = run("build", shop.url, *arguments)
    assert result.exit_code == 0, result.stderr
    assert f"{PRODUCTS:,} read" in result.stderr
    assert sorted(set_entries("out")) == sorted(
        (f"{BASE}/p/{slug}", f"2024-05-{number % 28 + 1:02}") for number, slug in enumerate(SLUGS)
    )
    assert_valid(*set_files("out"))


def test_the_order_of_the_query_is_kept(shop):
    sitemill.build(shop.url, "out", query="select slug from products order by id desc", **TEMPLATE)
    assert set_locs("out") == [f"{BASE}/p/{slug}" for slug in reversed(SLUGS)]


def test_a_skipped_row_is_reported_by_its_number(shop):
    query = "select id, case when id = 2000 then null else slug end as slug from products"
    report = sitemill.build(shop.url, "out", query=query, key="id", **TEMPLATE)
    [finding] = report.findings
    assert (finding.rule, finding.samples[0].line, report.written) == ("template-value-missing", 2001, PRODUCTS - 1)


@pytest.mark.parametrize(
    ("query", "key", "message"),
    [
        ("select slug from prodcts", None, "prodcts"),
        ("select id from products where id < 0", None, 'no column "slug"'),
        ("select slug from products", "id", "does not select"),
        ("select slug, nullif(id, 9) as n from products", "n", "NULL in some rows"),
        ("select slug, 1 as n from products", "n", "name a unique column"),
        ("select slug, sqrt(id) as n from products", "n", "floating-point"),
    ],
)
def test_a_query_that_cannot_work_is_a_one_line_error(shop, query, key, message, monkeypatch):
    monkeypatch.setattr(sql, "BATCH_ROWS", 2_000)
    with pytest.raises(sitemill.SourceError, match=message) as caught:
        sitemill.build(shop.url, "out", query=query, key=key, **TEMPLATE)
    assert "\n" not in str(caught.value)
    assert not Path("out/sitemap.xml").exists()


@pytest.mark.parametrize(
    "query",
    [
        "delete from products",
        "delete from products returning slug",
        "drop table products",
        "with gone as (delete from products returning slug) select * from gone",
        "select slug from products; commit; delete from products",
        "vacuum into 'copy.db'",
    ],
)
def test_a_query_cannot_write(shop, query):
    with pytest.raises(sitemill.SourceError):
        sitemill.build(shop.url, "out", query=query, **TEMPLATE)
    assert shop.execute("select count(*) from products") == [(PRODUCTS,)]
    assert not Path("copy.db").exists()


@pytest.mark.parametrize("key", [None, "slug"])
def test_a_select_cannot_write_either(server, key):
    server.execute("create sequence if not exists counter")
    name = "'counter'" if server.url.startswith("postgres") else "counter"
    with pytest.raises(sitemill.SourceError, match=r"(?i)read.only"):
        sitemill.build(server.url, "out", query=f"select nextval({name}) as slug", key=key, **TEMPLATE)


ENDLESS = "select a.slug as loc from products a, products b, products c"


@pytest.mark.filterwarnings("error")
def test_rows_stream_and_a_reader_may_stop_early(shop):
    pages = iter(sitemill.read(shop.url, query=ENDLESS))
    assert next(pages).loc.startswith("item-")
    pages.close()
    gc.collect()
    if "://" in shop.url:
        assert_no_session(shop)


@pytest.mark.parametrize(
    ("query", "key"), [(ENDLESS.replace("as loc", ", repeat('x', 2000)"), None), ("select * from products", "id")]
)
def test_a_lost_connection_publishes_nothing(server, query, key, monkeypatch):
    monkeypatch.setattr(sql, "BATCH_ROWS", 100)
    sitemill.build(["/old"], "out", base_url=BASE)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert_no_session(server)
    kill = "select pg_terminate_backend({})" if server.url.startswith("postgres") else "kill {}"
    alive = [True]

    def cut_off(*_):
        for (session,) in sessions(server) if alive else ():
            server.execute(kill.format(session))
            alive.clear()
            assert_no_session(server)

    with pytest.raises(sitemill.SitemillError, match="broke off after row"):
        sitemill.build(server.url, "out", query=query, key=key, progress=cut_off, **TEMPLATE)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_the_password_may_come_from_the_environment(server, monkeypatch):
    scheme, place = server.url.partition(":")[0], server.url.partition("@")[2]
    monkeypatch.setenv("PGPASSWORD" if scheme == "postgresql" else "MYSQL_PWD", PASSWORD)
    report = sitemill.build(f"{scheme}+driver://{USER}@{place}", "out", query="select slug from products", **TEMPLATE)
    assert report.written == PRODUCTS


@pytest.mark.parametrize(
    "form",
    [
        "{scheme}://shop:hunter2@{place}",
        "{scheme}://shop:hunter2%zz@{place}",
        "{scheme}://shop:[hunter2]@{place}",
        "{scheme}://shop:hunter2/hunter2?hunter2#hunter2@{place}",
        "{scheme}://shop:hunter2@hunter2 hunter2@{place}",
        "{scheme}://shop@{place}?password=hunter2%zz",
        "{scheme}://shop:hunter2@{place}?colour=red",
    ],
)
def test_a_wrong_password_is_not_shown(server, form):
    url = form.format(scheme=server.url.partition(":")[0], place=server.url.partition("@")[2])
    result = run("build", url, "--query", "select 1", "--base-url", BASE, "--out", "out")
    assert result.exit_code == 2
    assert len(result.stderr.splitlines()) == 1
    assert "hunter2" not in result.output


def test_the_right_password_is_in_no_output(server):
    arguments = ["--query", "select slug as loc from products", "--report", "r.json", "--rejects", "r.csv"]
    result = run("build", server.url, *arguments, "--base-url", BASE, "--out", "out")
    shown = result.output + "".join(path.read_text() for path in Path().glob("r.*"))
    assert "***@127.0.0.1" in shown
    assert "s3cr" not in shown


@pytest.mark.parametrize("scheme", ["postgresql", "mariadb"])
def test_a_silent_server_is_given_up(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(sitemill.SourceError, match="time"):
        list(sitemill.read(f"{scheme}://shop@127.0.0.1:{silent.getsockname()[1]}/shop", query="select 1", timeout=0.2))


def test_a_slow_query_is_not_given_up(mariadb):
    assert len(list(sitemill.read(mariadb.url, query="select '/a' as loc, sleep(1.2)", timeout=1))) == 1


def test_postgresql_types(postgresql):
    query = """
        select 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as slug, timestamptz '2024-05-01 10:00Z' as updated_at,
            0.8 as priority, array['/a.jpg', '/b,c.jpg'] as images, false as noindex,
            '{"de": "https://example.de/a"}'::jsonb as alternates
        union all select gen_random_uuid(), 'infinity', null, null, true, null
        union all select '00000000-0000-0000-0000-000000000000', '-infinity', null, null, null, null
    """
    url = postgresql.url + "?options=-c%20DateStyle%3DSQL%20-c%20TimeZone%3DAsia/Kolkata"
    report = sitemill.build(url, "out", query=query, **TEMPLATE)
    assert set_entries("out") == [
        (f"{BASE}/p/a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "2024-05-01T15:30:00+05:30"),
        (f"{BASE}/p/00000000-0000-0000-0000-000000000000", None),
    ]
    assert (report.count("page-noindex"), report.count("lastmod-invalid")) == (1, 1)
    page = etree.fromstring(content(set_files("out")[0]))[0]
    assert page.findtext("{*}priority") == "0.8"
    assert [image[0].text for image in page.iterfind("{*}image")] == [f"{BASE}/a.jpg", f"{BASE}/b,c.jpg"]
    assert ("de", "https://example.de/a") in [(a.get("hreflang"), a.get("href")) for a in page.iterfind("{*}link")]


def test_mariadb_types(mariadb):
    query = """
        select 'größe 😀' as slug, cast('2024-05-01 10:00:00' as datetime) as updated_at, json_array('/a.jpg') as images
        union all select 'b', cast('0000-00-00' as datetime), null
    """
    report = sitemill.build(mariadb.url, "out", query=query, timezone="Europe/Berlin", **TEMPLATE)
    assert set_entries("out") == [
        (f"{BASE}/p/gr%C3%B6%C3%9Fe%20%F0%9F%98%80", "2024-05-01T10:00:00+02:00"),
        (f"{BASE}/p/b", None),
    ]
    assert report.count("lastmod-placeholder") == 1
    assert f"{BASE}/a.jpg".encode() in content(set_files("out")[0])


def test_sqlite_columns_may_mix_types_and_hold_broken_text():
    with contextlib.closing(sqlite3.connect("site.db", isolation_level=None)) as admin:
        admin.execute("create table `my pages` (url, lastmod)")
        admin.execute(
            "insert into `my pages` values ('/a', 1714557600), (cast(x'2fff' as text), null), (x'2f62', '2024-05-02')"
        )
    report = sitemill.build("sqlite:///site.db", "out", base_url=BASE)
    assert set_entries("out") == [(f"{BASE}/a", "2024-05-01T10:00:00Z"), (f"{BASE}/b", "2024-05-02")]
    assert (report.read, report.skipped) == (3, 1)


def test_sqlite_names_its_tables_and_creates_no_file():
    with contextlib.closing(sqlite3.connect("site.db")) as admin:
        admin.executescript("create table pages (url); create table users (name)")
    with pytest.raises(sitemill.SourceError, match=r"--query \(its tables: pages, users\)"):
        list(sitemill.read("site.db"))
    with pytest.raises(sitemill.SourceError, match="no such file"):
        list(sitemill.read("sqlite:///missing.db", query="select 1"))
    assert not Path("missing.db").exists()


def test_ctrl_c_stops_a_long_sqlite_query(sqlite):
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    list(sitemill.read(sqlite.url, template="/{slug}"))  # So that the signal meets no import.
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(sitemill.read(sqlite.url, query=f"select max(loc) as loc from ({ENDLESS}) where loc <> random()"))
    finally:
        signal.signal(signal.SIGVTALRM, before)


def test_wide_rows_are_fetched_in_smaller_batches():
    assert sql._rows_that_fit([("/a", "2024-05-01")] * 1000) == 50_000
    assert sql._rows_that_fit([("/a", "x" * 100_000)] * 1000) < 200
