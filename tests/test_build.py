import errno
import gzip
import json
import os
import signal
import subprocess
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from support import BASE, COMMAND, assert_valid, content, entries, run, set_entries, set_files, set_locs, shared, spawn

import sitemill
from sitemill import Page

MAX_BYTES = 52_428_800


def paths(count, start=0):
    return [f"/p/{number}" for number in range(start, start + count)]


def rules(report):
    return {finding.rule: finding.count for finding in report.findings}


def test_worked_example():
    Path("pages.txt").write_text(
        "/ | 2026-03-01\n/posts/hello | 2026-01-10\n/posts/embedding-files | 2026-02-03\n/search?q=café&page=2\n"
        "/tags/go & web | 2026-02-20\n/posts/relative-path-bug | 2026-02-01\n"
        "relative/path\n/posts/with-fragment#top\nhttps://other.example/x\n"
    )
    flags = ["--max-urls", 3, "--sort-query", "--fragments", "skip", "--report", "report.json"]
    result = run("build", "pages.txt", "--base-url", "https://notes.example", "--out", "out", *flags)
    assert (result.exit_code, result.stdout) == (0, "")
    assert "9 read: 6 written, 0 duplicates, 3 skipped" in result.stderr
    assert "Sitemap: https://notes.example/sitemap.xml" in result.stderr
    assert entries("out/sitemap.xml") == [
        ("https://notes.example/sitemap-1.xml", "2026-03-01"),
        ("https://notes.example/sitemap-2.xml", "2026-02-20"),
    ]
    assert [len(entries(file)) for file in set_files("out")] == [3, 3]
    second = Path("out/sitemap-2.xml").read_text()
    assert "/search?page=2&amp;q=caf%C3%A9</loc></url>" in second
    assert "/tags/go%20&amp;%20web</loc><lastmod>2026-02-20<" in second
    findings = json.loads(Path("report.json").read_text())["findings"]
    lines = {finding["rule"]: finding["samples"][0]["line"] for finding in findings}
    assert lines == {"loc-relative": 7, "loc-has-fragment": 8, "loc-other-host": 9}
    assert_valid(*Path("out").iterdir())


def test_cases_from_other_generators_bug_reports():
    folder = shared("corpus/reports")
    cases = [case for case in json.loads((folder / "cases.json").read_text()) if case["job"] == "build"]
    assert cases
    for case in cases:
        report = sitemill.build(folder / case["input_file"], case["id"], base_url=case["base_url"])
        found = set_entries(case["id"])
        assert [loc for loc, _ in found] == case["expected_locs"], case["id"]
        assert report.skipped == case["expected_skipped"], case["id"]
        if case["expected_lastmods"] is not None:
            assert [lastmod for _, lastmod in found] == case["expected_lastmods"], case["id"]
        assert_valid(*Path(case["id"]).iterdir())


@pytest.mark.parametrize(("count", "sizes"), [(50_000, [50_000]), (50_001, [50_000, 1])])
def test_url_limit_at_its_edge(count, sizes):
    report = sitemill.build(paths(count), "out", base_url=BASE, max_urls=60_000)
    assert [len(entries(file)) for file in set_files("out")] == sizes
    assert any("clamped to 50,000" in note for note in report.notes)


@pytest.mark.parametrize("extra", [0, 1])
def test_byte_limit_at_its_edge(extra):
    one = sitemill.build(["/a"], "probe", base_url=BASE).files[0].bytes
    wrapping = len(f"<url><loc>{BASE}</loc></url>\n")
    full, rest = divmod(MAX_BYTES + extra - (one - wrapping - 2), 2000)
    pages = [f"/{number}-".ljust(2000 - wrapping, "x") for number in range(full)] + ["/".ljust(rest - wrapping, "y")]
    report = sitemill.build(pages, "out", base_url=BASE, gzip=True)
    sizes = [len(content(file)) for file in set_files("out")]
    assert sizes == [file.bytes for file in report.files]
    assert sizes == [MAX_BYTES] if not extra else (len(sizes), sizes[0]) == (2, MAX_BYTES + 1 - rest)
    assert any("byte limit" in note for note in report.notes) == bool(extra)


def test_no_file_passes_max_bytes_whatever_namespaces_it_needs():
    pages = [Page(path, images=["/i.png"] * (n % 7 == 0)) for n, path in enumerate(paths(60))]
    for most in range(420, 700, 13):
        report = sitemill.build([*pages, "/" + "x" * 900], f"out{most}", base_url=BASE, max_bytes=most)
        assert max(file.stat().st_size for file in set_files(f"out{most}")) <= most
        assert (report.written, rules(report)) == (60, {"entry-too-large": 1})


def test_past_one_index_there_are_several(monkeypatch):
    monkeypatch.setattr("sitemill._model.limits.MAX_URLS", 3)
    report = sitemill.build(paths(7), "out", base_url=BASE, max_urls=1)
    assert [(file.name, file.urls) for file in report.indexes] == [
        ("sitemap.xml", 3),
        ("sitemap-index-2.xml", 3),
        ("sitemap-index-3.xml", 1),
    ]
    again = sitemill.build(paths(6), "out", base_url=BASE, max_urls=1)
    assert again.retired == ["sitemap-7.xml", "sitemap-index-3.xml"]
    assert again.changes == {"added": 0, "changed": 0, "removed": 1}


@pytest.mark.parametrize(
    ("options", "url"),
    [
        ({"pattern": "pages_N.xml"}, f"{BASE}/pages_1.xml"),
        ({"pattern": "N.xml"}, f"{BASE}/1.xml"),
        ({"pattern": "NewsSitemap.xml"}, f"{BASE}/NewsSitemap-1.xml"),
        ({"pattern": "map{n}"}, f"{BASE}/map1.xml"),
        ({"pattern": "s-N.xml", "gzip": True}, f"{BASE}/s-1.xml.gz"),
        ({"pattern": "s-N.xml.gz"}, f"{BASE}/s-1.xml.gz"),
        ({"pattern": "a & b--N.xml"}, f"{BASE}/a%20%26%20b--1.xml"),
        (
            {"pattern": "https://cdn.example/m/s-N.xml", "public_url": "https://no.example"},
            "https://cdn.example/m/s-1.xml",
        ),
        ({"public_url": "https://cdn.example/maps/"}, "https://cdn.example/maps/sitemap-1.xml"),
        ({"format": "txt"}, f"{BASE}/sitemap-1.txt"),
        ({"base_url": None}, f"{BASE}/sitemap-1.xml"),
    ],
)
def test_names_and_addresses(options, url):
    [file] = sitemill.build([f"{BASE}/a"], "out", **{"base_url": BASE} | options).files
    assert entries("out/sitemap.xml") == [(url, None)]
    assert sorted(os.listdir("out")) == sorted([file.name, "sitemap.xml"])
    assert Path("out", file.name).read_bytes().startswith(b"\x1f\x8b") == url.endswith(".gz")
    assert sitemill.build([f"{BASE}/a"], "out", **{"base_url": BASE} | options).files[0].status == "unchanged"


def test_relative_address_is_written_with_a_warning():
    report = sitemill.build(["/a"], "out", base_url=BASE, pattern="/maps/s-N.xml")
    assert entries("out/sitemap.xml") == [("/maps/s-1.xml", None)]
    assert rules(report) == {"index-url-relative": 1}


@pytest.mark.parametrize(
    "pattern", ["../s-N.xml", "..\\s-N.xml", f"{BASE}/..%2Fs-N.xml", "a/", ".s-N.xml", "C:s.xml", BASE]
)
def test_pattern_cannot_leave_the_folder(pattern):
    with pytest.raises(sitemill.OptionError, match="--pattern"):
        sitemill.build(["/a"], "out", base_url=BASE, pattern=pattern)
    assert os.listdir() == []


def test_no_index_when_it_fits():
    sitemill.build(paths(3), "out", base_url=BASE, no_index=True, max_urls=3)
    assert (os.listdir("out"), len(entries("out/sitemap.xml"))) == (["sitemap.xml"], 3)
    report = sitemill.build(paths(4), "out", base_url=BASE, no_index=True, max_urls=3)
    assert len(set_locs("out")) == 4
    assert report.changes == {"added": 1, "changed": 0, "removed": 0}
    assert any("is an index of 2 files" in note for note in report.notes)


def test_pretty_and_schema_location():
    sitemill.build(
        [Page("/a", date(2026, 1, 2), "daily", 0.5)], "out", base_url=BASE, pretty=True, schema_location=True
    )
    assert "\n  <url>\n    <loc>" in Path("out/sitemap-1.xml").read_text()
    assert "0.9/sitemap.xsd" in Path("out/sitemap-1.xml").read_text()
    assert "0.9/siteindex.xsd" in Path("out/sitemap.xml").read_text()
    assert_valid(*Path("out").iterdir())


def test_index_date_is_the_newest_instant():
    pages = [Page("/a", "2026-01-02T01:00:00+09:00"), Page("/b", "2026-01-01T20:00:00Z"), Page("/c", "2026-01-01")]
    sitemill.build(pages, "out", base_url=BASE)
    assert datetime.fromisoformat(entries("out/sitemap.xml")[0][1]) == datetime(2026, 1, 1, 20, tzinfo=UTC)


def test_rejects_list_every_row_left_out():
    Path("in.csv").write_text("url\n/a\n=cmd()\n/a/\nhttps://user:hunter2@example.com/b\n/x.pdf\n")
    report = sitemill.build("in.csv", "out", base_url=BASE, rejects="rejects.csv", exclude=["*.pdf", "/none"])
    assert (report.read, report.written, report.duplicates, report.skipped) == (5, 1, 1, 3)
    assert rules(report)["filter-unmatched"] == 1
    assert Path("rejects.csv").read_text().splitlines() == [
        "source,line,loc,outcome,reason,detail",
        "in.csv,3,'=cmd(),skipped,loc-relative,",
        f"in.csv,4,{BASE}/a/,duplicate,loc-duplicate,{BASE}/a",
        "in.csv,5,https://***@example.com/b,skipped,loc-credentials,",
        "in.csv,6,/x.pdf,skipped,loc-filtered,",
    ]


@pytest.mark.parametrize("flag", ["--rejects", "--report", "--changes"])
def test_side_files_never_replace_an_input(flag):
    Path("in.csv").write_text("url\n/a\n")
    result = run("build", "in.csv", "--base-url", BASE, "--out", "out", flag, "./in.csv")
    assert (result.exit_code, Path("in.csv").read_text()) == (2, "url\n/a\n")


def test_mixed_hosts_are_kept_and_reported():
    report = sitemill.build([f"{BASE}/a", "https://b.example/a"], "out")
    assert (report.written, rules(report)) == (2, {"mixed-hosts": 1})


@pytest.mark.parametrize(("rows", "code"), [("/a\nrelative", 1), ("/a | 2026-02-30", 1), ("/a\n/a\n/b.pdf", 0)])
def test_strict(rows, code):
    result = run("build", "-", "--base-url", BASE, "--out", "out", "--strict", "--exclude", "*.pdf", stdin=rows)
    assert (result.exit_code, os.path.exists("out")) == (code, not code)


def test_too_many_bad_rows_are_refused():
    sitemill.build(paths(80) + ["bad"] * 20, "fifth", base_url=BASE)
    with pytest.raises(sitemill.RefusedError, match=r"21 of 100 rows.*--max-skipped") as refusal:
        sitemill.build(paths(79) + ["bad"] * 21, "out", base_url=BASE, rejects="rejects.csv", report="report.json")
    assert (refusal.value.report.skipped, os.path.exists("out")) == (21, False)
    assert Path("rejects.csv").read_text().count("loc-relative") == 21
    assert json.loads(Path("report.json").read_text())["published"] is False
    assert sitemill.build(paths(79) + ["bad"] * 21, "out", base_url=BASE, max_skipped=25).written == 79


def test_dry_run_writes_nothing():
    result = run("build", "-", "--base-url", BASE, "--out", "out", "--dry-run", "--changes", "c.jsonl", stdin="/a\n")
    assert (result.exit_code, os.listdir()) == (0, [])
    assert "sitemap-1.xml" in result.stderr


def test_exception_from_the_source_publishes_nothing():
    def pages():
        yield from paths(60_000)
        raise LookupError("the query failed")

    with pytest.raises(LookupError):
        sitemill.build(pages(), "out", base_url=BASE)
    assert os.listdir() == []


def test_cut_off_gzip_is_refused_unless_partial_is_allowed():
    Path("in.gz").write_bytes(gzip.compress("\n".join(paths(9000)).encode())[:-500])
    with pytest.raises(sitemill.RefusedError, match="--allow-partial"):
        sitemill.build("in.gz", "out", base_url=BASE)
    report = sitemill.build("in.gz", "out", base_url=BASE, allow_partial=True)
    assert not report.complete
    assert set_locs("out") == [BASE + path for path in paths(report.written)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv", "--out", "out"], "no such file"),
        (["in.csv", "--out", "out", "--loc-column", "link"], 'no column "link"'),
        (["in.csv", "--out", "out"], "paths need --base-url"),
        (["in.csv", "--out", "in.csv", "--base-url", BASE], "a folder is needed"),
        (["in.csv", "--out", "out", "--base-url", "example.com"], "must look like https://"),
        (["in.csv", "--out", "out", "--base-url", BASE + "/docs"], "--paths from-root"),
        (["in.csv"], "--out"),
        (["--out", "out"], "give a source"),
    ],
)
def test_failures_end_in_one_clear_line(arguments, message):
    Path("in.csv").write_text("url\n/docs/a\n")
    result = run("build", *arguments)
    assert (result.exit_code, os.listdir()) == (2, ["in.csv"])
    assert message in result.stderr.splitlines()[-1]


def test_full_disk_leaves_nothing():
    resource = pytest.importorskip("resource")
    Path("in.txt").write_text("\n".join(paths(5000)))
    limit = (20_000, 20_000)
    result = spawn(
        "build",
        "in.txt",
        "--base-url",
        BASE,
        "--out",
        "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert (result.returncode, os.listdir()) == (2, ["in.txt"])
    assert result.stderr == f"Error: cannot write sitemap-1.xml: {os.strerror(errno.EFBIG)}; nothing was published\n"


def test_interrupt_leaves_nothing():
    command = [*COMMAND, "build", "-", "--base-url", BASE, "--out", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdin.write("\n".join(paths(100_000)))  # More than a pipe holds, so the build has begun.
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("Interrupted.\n", 130)
    assert os.listdir() == []


def test_also_index_keeps_outside_children():
    sitemill.build(["/a"], "out", base_url=BASE, no_index=True, also_index=["https://blog.example/s.xml?a=1&b=2"])
    assert [loc for loc, _ in entries("out/sitemap.xml")] == [
        f"{BASE}/sitemap-1.xml",
        "https://blog.example/s.xml?a=1&b=2",
    ]


def test_robots_filters_pages_and_names_the_index():
    Path("robots.txt").write_text("User-agent: *\nDisallow: /cart\n")
    report = sitemill.build(["/a", "/cart/1"], "out", base_url=BASE, robots="robots.txt")
    assert (set_locs("out"), rules(report)) == ([f"{BASE}/a"], {"page-blocked": 1})
    assert Path("robots.txt").read_text() == f"User-agent: *\nDisallow: /cart\nSitemap: {BASE}/sitemap.xml\n"


def test_feed_holds_the_newest_pages():
    pages = [Page(f"/{day}", date(2026, 1, day)) for day in (3, 9, 1, 7)]
    report = sitemill.build(pages, "out", base_url=BASE, format="atom", max_urls=2, no_index=True)
    assert [page.loc for page in sitemill.read("out/sitemap.xml")] == [f"{BASE}/9", f"{BASE}/7"]
    assert f'rel="self" href="{BASE}/sitemap.xml"' in Path("out/sitemap.xml").read_text()
    assert rules(report) == {"feed-older-page": 2}


def test_what_a_format_cannot_carry_is_reported():
    report = sitemill.build([Page("/a", "2026-01-01", images=["/i.png"])], "out", base_url=BASE, format="txt")
    assert (Path("out/sitemap-1.txt").read_text(), rules(report)) == (f"{BASE}/a\n", {"format-cannot-carry": 2})


@pytest.mark.parametrize("side_file", ["in.csv", "out/sitemap.xml"])
def test_side_files_never_replace_a_match_or_a_sitemap(side_file):
    Path("in.csv").write_text("url\n/a\n")
    assert run("build", "*.csv", "--base-url", BASE, "--out", "out", "--rejects", side_file).exit_code == 2


def test_sitemaps_below_a_static_site_answer_there():
    os.mkdir("site")
    Path("site/index.html").write_text("<title>Home</title>")
    assert sitemill.build("site", "site/maps", base_url=BASE).files[0].url == f"{BASE}/maps/sitemap-1.xml"


def test_rejects_hide_what_messages_hide():
    pages = ["/a", "postgresql://u:pa/ss@db/x", "host=db password=s3cret", "relative?token=s3cret"]
    sitemill.build(pages, "out", base_url=BASE, rejects="rejects.csv")
    locs = [line.split(",")[2] for line in Path("rejects.csv").read_text().splitlines()[1:]]
    assert locs == ["postgresql://***@db/x", "host=db password=***", "relative?token=***"]


@pytest.mark.parametrize("options", [{"public_url": "https://{host}/m"}, {"pattern": "https://{host}/s-N.xml"}])
def test_host_placeholder_needs_by_host(options):
    with pytest.raises(sitemill.OptionError, match="--by-host"):
        sitemill.build(["/a"], "out", base_url="https://shop.example", **options)


def test_full_spill_disk_names_the_option_and_publishes_nothing():
    resource = pytest.importorskip("resource")
    Path("in.txt").write_text("".join(f"/{number}/{'a' * 1000}\n" for number in range(50_000)))
    limit = (1_000_000, 1_000_000)
    arguments = ["build", "in.txt", "--base-url", BASE, "--out", "out", "--spill-dir", "."]
    result = spawn(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert (result.returncode, os.listdir()) == (2, ["in.txt"])
    assert result.stderr.startswith("Error: cannot spill to .: ")
    assert result.stderr.endswith("; see --spill-dir\n")


def test_row_whose_canonical_column_names_another_page_is_left_out():
    rows = [f"{BASE}/a,{BASE}/a", f"{BASE}/b,{BASE}/a", f"{BASE}/é,/%c3%a9", f"{BASE}/d,"]
    Path("crawl.csv").write_text("\n".join(["Address,Canonical Link Element 1", *rows]), encoding="utf-8")
    report = sitemill.build("crawl.csv", "out", base_url=BASE)
    assert set_locs("out") == [f"{BASE}/a", f"{BASE}/%C3%A9", f"{BASE}/d"]
    assert report.count("page-canonical-elsewhere") == 1
