"""Databases against the same rows in a CSV file, Django against its own views, and Spark against one machine."""

import contextlib
import csv
import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import BASE, HERE, SITEMILL, Case, emptied, made, main_csv

TESTS = HERE.parent / "tests"
MANAGE = [sys.executable, TESTS / "django_shop" / "manage.py"]
sys.path.append(str(TESTS))

DJANGO_VIEWS = """
from django.contrib.sitemaps import views
from django.test import RequestFactory
from shop.sitemaps import PRODUCTS

for page in PRODUCTS["products"]().paginator.page_range:
    views.sitemap(RequestFactory().get("/", {"p": page}, secure=True), PRODUCTS, "products").render()
"""
SPARK = f"""
import sys
sys.path.append({str(TESTS)!r})
import sitemill.spark
from spark_cluster import two_workers

with two_workers() as spark:
    sitemill.spark.build(spark.read.csv(sys.argv[1], header=True), sys.argv[2], base_url={BASE!r})
"""


def fill_sqlite(source: Path, path: Path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database, database, source.open(encoding="utf-8") as file:
        rows = csv.reader(file)
        next(rows)
        database.execute("create table pages (id integer primary key, loc text, lastmod text)")
        database.executemany("insert into pages (loc, lastmod) values (?, nullif(?, ''))", rows)


def fill_shop(products: int, path: Path) -> None:
    environment = os.environ | {"SHOP_DATABASE": str(path)}
    subprocess.run([*MANAGE, "migrate", "--run-syncdb", "-v0"], env=environment, check=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("update django_site set domain = ?", [BASE.removeprefix("https://")])
        insert = "insert into shop_product (slug, updated_at) values ('item-' || ?1, datetime(1.7e9 + ?1, 'unixepoch'))"
        database.executemany(insert, zip(range(products)))


@contextlib.contextmanager
def postgresql_with(source: Path) -> Iterator[str]:
    from database_servers import postgresql

    with postgresql() as (url, admin):
        admin.execute("create table pages (id serial, loc text, lastmod date)")
        with admin.cursor().copy("copy pages (loc, lastmod) from stdin (format csv, header)") as copy:
            copy.write(source.read_bytes())
        admin.execute("alter table pages add primary key (id)")
        admin.execute("vacuum analyze pages")
        yield url


@contextlib.contextmanager
def mariadb_with(source: Path) -> Iterator[str]:
    from database_servers import mariadb

    with mariadb() as (url, admin), admin.cursor() as cursor:
        cursor.execute("create table pages (loc text, lastmod date) engine Aria")
        columns = "fields terminated by ',' ignore 1 lines (loc, @day) set lastmod = nullif(@day, '')"
        cursor.execute(f"load data infile %s into table pages {columns}", [str(source)])
        yield url


def cases(work: Path, scale: float) -> Iterator[Case]:
    rows, products, out = int(2_000_000 * scale), int(500_000 * scale), work / "out"
    source, before = main_csv(work, rows), emptied(out)

    def build(*arguments: object) -> list[object]:
        return [*SITEMILL, "build", *arguments, "--base-url", BASE, "--out", out]

    def queries(name: str, database: object) -> Iterator[Case]:
        whole = build(database, "--query", "select loc, lastmod from pages")
        by_key = build(database, "--query", "select id, loc, lastmod from pages", "--key", "id")
        for title, command in ((name, whole), (f"{name}, by key", by_key)):
            yield Case(f"Build from {title}", command, "the same from CSV", build(source), 1 / 2.2, 500, before)

    yield from queries("SQLite", made(work / f"main-{rows}.db", lambda to: fill_sqlite(source, to)))

    with postgresql_with(source) as url:
        yield from queries("PostgreSQL", url)

    shop = made(work / f"shop-{products}.db", lambda to: fill_shop(products, to))
    manage = ["env", f"SHOP_DATABASE={shop}", *MANAGE]
    ours = [*manage, "build_sitemaps", "--sitemaps", "shop.sitemaps.PRODUCTS", "--out", out]
    yield Case("Build from Django", ours, "Django's views", [*manage, "shell", "-c", DJANGO_VIEWS], 3, None, before, 1)

    spark = [sys.executable, "-c", SPARK, source, out]
    yield Case("Build on Spark, two workers", spark, "one process", build(source), 0, None, before, 1)
