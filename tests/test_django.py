import io
import os
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django
import pytest
from django.contrib.sitemaps import Sitemap
from django.core.management import CommandError, call_command, load_command_class
from django.db import connection
from django.test import Client, override_settings
from django.test.utils import CaptureQueriesContext
from lxml import etree
from support import ROOT, assert_valid, content, set_entries, set_files, set_locs

import sitemill.django

SITE = "https://shop.example"


@pytest.fixture(scope="module", autouse=True)
def shop():
    sys.path.append(str(ROOT / "tests/django_shop"))
    os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
    zone = os.environ.get("TZ")
    django.setup()
    call_command("migrate", run_syncdb=True, verbosity=0)
    from django.contrib.sites.models import Site
    from shop import models, sitemaps

    Site.objects.update(domain="shop.example")
    start = datetime(2024, 5, 1, tzinfo=UTC)
    models.Product.objects.bulk_create(
        models.Product(slug=f"größe & {n}" if n % 5 == 0 else f"item-{n}", updated_at=start + timedelta(hours=n))
        for n in range(30)
    )
    models.Product.objects.create(slug="undated")
    yield sitemaps
    del os.environ["DJANGO_SETTINGS_MODULE"], os.environ["TZ"]  # Django sets the zone of the whole process.
    os.environ.update({"TZ": zone} if zone else {})
    time.tzset()


def build(*arguments, **options):
    shown = io.StringIO()
    call_command("build_sitemaps", *arguments, out="out", stderr=shown, **options)
    return shown.getvalue()


def said(document):
    """Django's template prints only the day of a time."""
    return [
        (
            url.findtext("{*}loc"),
            url.findtext("{*}lastmod", "")[:10],
            url.findtext("{*}changefreq"),
            float(url.findtext("{*}priority", -1)),
            [(link.get("hreflang").lower(), link.get("href")) for link in url.iterfind("{*}link")],
        )
        for url in etree.fromstring(document).iterfind("{*}url")
    ]


def test_the_files_say_what_djangos_own_views_say():
    client = Client()
    index = etree.fromstring(client.get("/sitemap.xml", secure=True).content)
    theirs = [url for loc in index.iter("{*}loc") for url in said(client.get(loc.text, secure=True).content)]
    summary = build()
    assert len(theirs) > 150
    assert [url for file in set_files("out") for url in said(content(file))] == theirs
    assert f"{len(theirs)} written" in summary
    assert_valid("out/sitemap.xml", *set_files("out"))


@pytest.mark.parametrize("name", ["products", "guides", "offers"])
def test_the_queryset_is_read_once(shop, name, monkeypatch):
    monkeypatch.setattr("sitemill.django.pages._CHUNK", 4)
    with CaptureQueriesContext(connection) as queries:
        report = sitemill.django.build({name: shop.SITEMAPS[name]}, out="out", base_url=SITE, max_urls=10)
    [query] = queries.captured_queries
    assert "OFFSET" not in query["sql"]
    assert len(report.files) > 3


def test_a_time_keeps_its_instant():
    build(sitemaps="shop.sitemaps.PRODUCTS")
    assert set_entries("out")[1] == (f"{SITE}/p/item-1/", "2024-05-01T10:00:00+09:00")


def test_a_naive_time_is_in_the_projects_zone(shop):
    class Naive(shop.Static):
        lastmod = datetime(2024, 5, 1, 10)

    with override_settings(USE_TZ=False):
        build(sitemaps={"naive": Naive})
    assert set_entries("out")[0] == (f"{SITE}/de/guide/about/", "2024-05-01T10:00:00+09:00")


def test_a_class_with_its_own_get_urls_keeps_its_limit_and_images(shop):
    build(sitemaps={"reviews": shop.Reviews} | shop.PRODUCTS)
    assert len(said(content(set_files("out")[-1]))) == 31
    assert len(said(first := content(set_files("out")[0]))) == 7
    assert f"{SITE}/stars.png".encode() in first


def test_flags_reach_the_build():
    build("--base-url", "http://localhost:8000", "--gzip", "--exclude", "/*/guide/*", "--allow-shrink", verbosity=0)
    assert all(file.name.endswith(".xml.gz") for file in set_files("out"))
    assert all(loc.startswith("http://localhost:8000/p/") for loc in set_locs("out"))
    assert "--max-urls N" in load_command_class("sitemill.django", "build_sitemaps").create_parser("", "").format_help()


def test_views_that_share_a_section_name_both_count(shop):
    from django.urls import path

    class Urls:
        urlpatterns = tuple(path("", print, {"sitemaps": {"all": each}}) for each in (shop.Products, shop.Static))

    with override_settings(ROOT_URLCONF=Urls):
        assert sitemill.django.sitemaps.registered() == {"all": shop.Products, "all2": shop.Static}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sitemaps": "shop.sitemaps.NOTHING"}, "cannot import"),
        ({"sitemaps": "shop.sitemaps.Products"}, "must name a dict"),
        ({"sitemaps": {}}, "no sitemaps were found"),
        ({"base_url": "shop.example"}, "full address"),
    ],
)
def test_a_mistake_is_a_command_error(options, message):
    with pytest.raises(CommandError, match=message) as caught:
        build(**options)
    assert caught.value.returncode == 2


def test_without_the_sites_framework_a_base_url_is_needed():
    with override_settings(INSTALLED_APPS=["sitemill.django", "shop"]):
        with pytest.raises(CommandError, match="--base-url"):
            build()
        build(base_url=SITE)
    assert set_locs("out")


def test_a_failing_class_publishes_nothing(shop):
    class Broken(Sitemap):
        def items(self):
            return [object()]

    with pytest.raises(AttributeError, match="get_absolute_url"):
        build(sitemaps=shop.PRODUCTS | {"broken": Broken})
    assert not Path("out/sitemap.xml").exists()
