"""The web page and the HTML report, in Chromium."""

import csv
import gzip
import re
import threading
import zipfile
from pathlib import Path

import pytest
import xlsxwriter
from browsing import chromium, drop, opened, page_server, paste, violations
from playwright.sync_api import expect
from support import BASE, content, entries, run, sitemapindex, urlset

from sitemill._model.limits import MAX_BYTES
from sitemill._model.report import Finding, Report, Sample, SitemapFile
from sitemill._web.order import MAX_UPLOAD_BYTES
from sitemill._web.report import html_report

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with page_server(tmp_path_factory.mktemp("server")) as started:
        yield started


@pytest.fixture
def page(browser, server):
    with opened(browser, server.url) as tab:
        yield tab


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, label):
    return page.get_by_label(label, exact=True).locator("visible=true")


def choose(page, mode):
    page.get_by_role("radio", name=mode).check()


def finish(page):
    page.click("#run")
    expect(page.locator("#run")).to_be_enabled()


def totals(page):
    return [int(text.replace(",", "")) for text in page.locator(".totals dd:visible").all_inner_texts()]


def downloaded(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    started.value.save_as(path := Path("downloads", started.value.suggested_filename))
    return path


def copied(page, name):
    button(page, f"Copy {name}").click()
    expect(button(page, f"Copy {name}")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_split_gives_the_commands_bytes_and_accounts_for_every_row(page):
    text = "url,lastmod\n" + "".join(f"/p/{n},2026-03-0{n}\n" for n in range(1, 6)) + f"/p/1/,\n{MARKUP},\n"
    Path("pages.csv").write_text(text)
    pattern = f"{BASE}/part-N.xml"
    run("split", "pages.csv", "--out", "out", "--base-url", BASE, "--max-urls", 2, "--pattern", pattern)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    paste(page, text)
    for label, value in {"Base URL": BASE, "URLs per file": "2", "File URL pattern": pattern}.items():
        field(page, label).fill(value)
    expect(page.locator(".names")).to_contain_text(f"{BASE}/part-2.xml")
    finish(page)

    assert totals(page) == [7, 5, 1, 1]
    index, first, *_ = page.locator(".files li").all_inner_texts()
    assert re.search(r"sitemap.xml Index: submit this one\s+3 sitemaps", index)
    assert re.search(r"part-1.xml\s+2 URLs\s+\d+ B of 52.4 MB\s+Newest 2026-03-02", first)
    expected = {file.name: file.read_bytes() for file in Path("out").glob("*.xml")}
    with zipfile.ZipFile(downloaded(page, "Download all as zip")) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == expected
    assert downloaded(page, "Download part-3.xml").read_bytes() == expected["part-3.xml"]
    assert copied(page, "part-2.xml").encode() == expected["part-2.xml"]
    assert copied(page, "the robots.txt line") == f"Sitemap: {BASE}/sitemap.xml"
    button(page, "Preview part-1.xml").click()
    expect(page.locator(".preview:visible")).to_have_text(expected["part-1.xml"].decode())

    expect(page.locator("#skipped tbody")).to_contain_text(f"{MARKUP}pasted text, line 8")
    expect(page.locator("#duplicates tbody td").last).to_have_text(f"{BASE}/p/1")
    assert [row["loc"] for row in rows(downloaded(page, "CSV of 1 skipped row"))] == [MARKUP]
    assert [row["detail"] for row in rows(downloaded(page, "CSV of 1 duplicate"))] == [f"{BASE}/p/1"]
    assert not page.locator(".stack img").count()
    assert all(url.startswith(page.url) for url in requested)

    field(page, "URLs per file").fill("3")
    expect(page.locator("#stale")).to_be_visible()


def test_merge_of_dropped_files_of_several_kinds(page):
    Path("a.xml.gz").write_bytes(gzip.compress(urlset(f"{BASE}/a", f"{BASE}/b").encode()))
    Path("b.csv").write_text(f"url\n{BASE}/b\n{BASE}/c\n")
    with xlsxwriter.Workbook("c.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["Address", f"{BASE}/d"])
    run("merge", "a.xml.gz", "b.csv", "c.xlsx", "--out", "sitemap.xml.gz", "--gzip")
    choose(page, "Merge")
    drop(page, "#input", "a.xml.gz", "b.csv", "c.xlsx")
    expect(page.locator(".attached li")).to_have_count(3)
    field(page, "Compress with gzip").check()
    finish(page)
    assert totals(page) == [5, 4, 1, 0]
    assert downloaded(page, "Download sitemap.xml.gz").read_bytes() == Path("sitemap.xml.gz").read_bytes()
    assert copied(page, "sitemap.xml.gz").encode() == content("sitemap.xml.gz")
    expect(page.get_by_role("row", name="a.xml.gz b.csv 1")).to_be_visible()


def test_a_long_paste_is_attached_and_each_adjustment_says_so(page):
    paste(page, "".join(f"{BASE}/page/{n}\n" for n in range(5_000)))
    expect(page.locator(".attached li")).to_contain_text("5,000 lines")
    field(page, "URLs per file").fill("90,000")
    field(page, "File URL pattern").fill("maps/part-N.xml")
    expect(page.locator("#options")).to_contain_text(re.compile("Capped at 50,000.*not a full URL"))
    page.click("#more summary")
    field(page, "Bytes per file").fill("20000")
    finish(page)
    said = page.locator(".stack").inner_text()
    assert totals(page) == [5_000, 5_000, 0, 0]
    for phrase in ("50,000", "byte", "Not ready to go online"):
        assert phrase in said
    assert "--" not in said
    expect(page.locator(".files li")).to_have_count(8)
    button(page, "Show more").click()
    assert page.locator(".files li").count() == int(re.search(r"in (\d+) files", said)[1]) + 1


def test_a_pasted_index_offers_its_children(page, site):
    site.routes = {f"/{name}.xml": urlset(f"{BASE}/{name}") for name in "ab"}
    paste(page, sitemapindex(*(site.url + path for path in site.routes)))
    expect(page.locator("#children li")).to_have_text([f"{site.url}/a.xml", f"{site.url}/b.xml"])
    assert violations(page) == []
    button(page, "Fetch them and split").click()
    expect(page.locator("#problem")).to_contain_text("private address")
    assert not site.requests


@pytest.mark.parametrize("mode", ["Split", "Check"])
def test_an_agreed_index_is_fetched(page, site, mode):
    site.routes = {f"/{name}.xml": urlset(f"{site.url}/{name}") for name in "abc"}
    Path("index.xml").write_text(sitemapindex(f"{site.url}/a.xml", f"{site.url}/b.xml"))
    choose(page, mode)
    page.fill("#input", f"{site.url}/c.xml")  # Typing its address is what allows a private host.
    page.set_input_files("#input-files", "index.xml")
    button(page, f"Fetch them and {mode.lower()}").click()
    shown = page.frame_locator("iframe") if mode == "Check" else page
    expect(shown.locator(".totals dd").first).to_have_text("3")


def test_a_dropped_set_needs_no_fetch(page, site):
    Path("sitemap.xml").write_text(sitemapindex(f"{site.url}/2.xml", f"{site.url}/1.xml"))
    for number in "12":
        Path(f"{number}.xml").write_text(urlset(f"{BASE}/{number}"))
    page.set_input_files("#input-files", ["1.xml", "2.xml", "sitemap.xml"])
    finish(page)
    assert entries(downloaded(page, "Download sitemap-1.xml")) == [(f"{BASE}/2", None), (f"{BASE}/1", None)]
    assert not site.requests


def test_check_of_a_typed_site(page, site):
    site.routes = {"/robots.txt": f"Sitemap: {site.url}/map.xml", "/map.xml": urlset(f"{site.url}/a", "relative")}
    choose(page, "Check")
    page.fill("#input", site.url.removeprefix("http://"))
    finish(page)
    report = page.frame_locator("iframe")
    expect(report.locator("h1")).to_have_text("1 error to fix")
    expect(report.locator(".finding").first).to_contain_text("map.xml, line 3")
    assert downloaded(page, "Download report").read_text() == run("check", site.url, "--format", "html").stdout


def test_compare(page):
    choose(page, "Compare")
    paste(page, f"url,lastmod\n{BASE}/same,\n{BASE}/gone,\n{BASE}/edit,2026-01-01\n")
    Path("new.csv").write_text(f"url,lastmod\n{BASE}/same,\n{BASE}/edit,2026-02-01\n=1+1,\n")
    drop(page, "#newer", "new.csv")
    finish(page)
    assert totals(page) == [1, 1, 1, 1]
    expect(page.locator("#removed li")).to_have_text(f"{BASE}/gone")
    changes = {row["change"]: row["loc"] for row in rows(downloaded(page, "Download CSV"))}
    assert changes == {"removed": f"{BASE}/gone", "changed": f"{BASE}/edit", "added": "'=1+1"}


def test_errors_keep_the_input(page):
    finish(page)
    expect(page.locator("#problem")).to_contain_text("Paste some URLs")
    paste(page, "/a\n/b\n")
    finish(page)
    expect(page.locator("#problem")).not_to_be_empty()
    expect(page.locator("#outcome")).to_contain_text("“Base URL”")
    assert totals(page) == [2, 0, 0, 2]
    assert violations(page) == []
    with open("huge.csv", "wb") as sparse:
        sparse.truncate(MAX_UPLOAD_BYTES + 1)
    drop(page, "#input", "huge.csv")
    finish(page)
    expect(page.locator("#problem")).to_contain_text("the page takes 2 GB at a time")
    expect(page.locator("#input")).to_have_value("/a\n/b\n")
    button(page, "Remove huge.csv").click()
    field(page, "Base URL").fill(BASE)
    finish(page)
    assert totals(page) == [2, 2, 0, 0]


def test_cancel_ends_a_stalled_job_and_removes_its_files(page, server, site):
    asked, hung_up = threading.Event(), threading.Event()

    def stall(request):
        asked.set()
        request.rfile.read()
        hung_up.set()
        return ""

    site.routes["*"] = stall
    Path("cancelled.txt").write_text(f"{BASE}/a")
    page.fill("#input", f"{site.url}/slow.xml")
    page.set_input_files("#input-files", "cancelled.txt")
    page.click("#run")
    assert asked.wait(30)
    assert "cancelled.txt" in server.stored()
    assert violations(page) == []
    button(page, "Cancel").click()
    assert hung_up.wait(5)
    expect(page.locator("#problem")).to_contain_text("Cancelled")
    expect(page.locator(".attached li")).to_contain_text("cancelled.txt")
    page.wait_for_timeout(200)
    assert "cancelled.txt" not in server.stored()


def test_an_example_never_replaces_or_outlasts_the_users_input(page):
    button(page, "Try an example").click()
    expect(field(page, "URLs per file")).to_have_value("5")
    expect(page.locator(".stack")).to_be_visible()
    paste(page, f"{BASE}/a\n{BASE}/b")
    expect(page.locator("#input")).to_have_value(f"{BASE}/a\n{BASE}/b")
    expect(field(page, "URLs per file")).to_have_value("")
    expect(button(page, "Try an example")).to_be_hidden()


def test_the_keyboard_is_enough(page):
    page.wait_for_selector("#input")
    for key in ("Tab", "ArrowRight", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type(f"{BASE}/a\n{BASE}/b")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#status")).to_have_text("2 URLs in 1 file")
    page.keyboard.press("Tab")
    with page.expect_download():
        page.keyboard.press("Enter")


@pytest.mark.parametrize("mode", ["Split", "Merge", "Check", "Compare"])
def test_each_example_is_accessible_in_light_and_dark_and_fits_a_phone(page, mode):
    choose(page, mode)
    button(page, "Try an example").click()
    expect(page.locator(".stack")).to_be_visible()
    expect(page.locator("#problem")).to_be_empty()
    page.click("#more summary")
    assert violations(page) == []
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 320, "height": 2400})
    assert violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_the_report_stands_alone_filters_and_keeps_text_as_text(browser, scheme, width):
    hostile = f'"></code></title></script>{MARKUP}'
    files = [SitemapFile(f"{n}.xml", f"{BASE}/{n}.xml", 10, 900) for n in range(20)]
    report = Report(
        read=200,
        files=[SitemapFile(hostile, hostile, 5, 500), *files, SitemapFile("big.xml", "", 9, MAX_BYTES + 1)],
        findings=[
            Finding("loc-relative", "error", 7, [Sample(hostile, 3, hostile + "\x1b\u202e")]),
            Finding("loc-duplicate", "warning", 1, [Sample("1.xml", 4, f"{BASE}/twice")]),
        ],
        notes=[hostile],
        sections={hostile: 150, "/blog": 50},
        months={"1999-01": 2, "2026-01": 150, "2026-03": 48},
        live={"checked": 10, "failed": 1, "unknown": 0, "error_rate": 0.1, "interval": [0.02, 0.4]},
    )
    (path := Path("report.html").resolve()).write_text(html_report(report))
    with opened(browser, path.as_uri(), color_scheme=scheme, viewport={"width": width, "height": 800}) as page:
        assert not page.locator("[src], [href]").count()
        expect(page.locator("h1")).to_have_text("7 errors to fix")
        expect(page.locator(".samples li").first).to_have_text(f"{hostile}\\x1b\\u202e {hostile}, line 3")
        expect(page.locator(".files tbody tr").first).to_contain_text(re.compile("big.xml.*Over the limit"))
        bars = page.locator(".histogram title").all_text_contents()
        assert bars[0] == "Before 2020-04: 2 URLs"
        assert bars[-3:] == ["2026-01: 150 URLs", "2026-02: 0 URLs", "2026-03: 48 URLs"]
        assert violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width
        page.get_by_role("radio", name="Warnings").check()
        expect(page.locator(".finding:visible")).to_contain_text("loc-duplicate")
        page.get_by_role("searchbox").fill("relative")
        expect(page.locator("#no-match")).to_have_text("No finding matches.")
        page.get_by_role("radio", name="All").check()
        expect(page.locator(".finding:visible")).to_contain_text("loc-relative")
