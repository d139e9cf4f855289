import csv
import os
import subprocess
from pathlib import Path

import pytest
from lxml import etree
from support import BASE, assert_valid, content, run, set_entries, set_files, set_locs

import sitemill
from sitemill._sources.git_dates import match_sources

MARCH, APRIL, MAY = (f"2026-0{month}-01T10:00:00+02:00" for month in (3, 4, 5))


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def canonical(href):
    return f'<link rel="canonical" href="{href}">'


def build(folder="site", base=BASE, **options):
    return sitemill.build(folder, "out", base_url=base, **options)


def paths(base=BASE):
    return [loc.removeprefix(base) for loc in set_locs("out")]


def dates():
    return {loc.removeprefix(BASE): lastmod for loc, lastmod in set_entries("out")}


def git(*arguments, date=MARCH, folder="."):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    env = os.environ | {"GIT_COMMITTER_DATE": date}
    subprocess.run(["git", *who, *arguments], cwd=folder, env=env, check=True, capture_output=True)


def commit(files, date):
    write(".", files)
    git("add", *files)
    git("commit", "-m", "Edit", date=date)


def test_files_become_addresses():
    names = ["index.html", "a b#?%20é.html", "about.html", "docs/index.html", "docs/myindex.html", "old.HTM"]
    write("site", dict.fromkeys([*names, "style.css", ".cache/x.html", "node_modules/x.html"], "<p>Tea"))
    build()
    assert paths() == ["/", "/a%20b%23%3F%2520%C3%A9.html", "/about.html", "/docs/", "/docs/myindex.html", "/old.HTM"]
    assert set(dates().values()) == {None}
    build(clean_urls=True, allow_shrink=True, repack=True)
    assert paths() == ["/", "/a%20b%23%3F%2520%C3%A9", "/about", "/docs/", "/docs/myindex", "/old"]


def test_unfit_pages_stay_out_with_their_reasons():
    unfit = {
        "draft.html": ('<meta name="robots" content="noindex">', "page-noindex"),
        "copy.html": (canonical("/"), "page-canonical-elsewhere"),
        "moved.html": ('<meta http-equiv="refresh" content="0; url=/">', "page-redirects"),
        "404.html": ("", "page-error"),
        "de/404.html": ("", "page-error"),
        "docs/v2/404.html": ("<title>Page not found</title>", "page-error"),
        "private/a.html": ("", "page-blocked"),
        "google0123456789abcdef.html": ("", "page-not-a-document"),
    }
    write("site", {name: html for name, (html, _) in unfit.items()})
    write("site", {"index.html": "", "products/404.html": "", "robots.txt": "User-agent: *\nDisallow: /private/"})
    report = build(rejects="rejects.csv", strict=True)
    assert paths() == ["/", "/products/404.html"]
    assert (report.read, report.skipped) == (10, 8)
    rejects = csv.DictReader(Path("rejects.csv").read_text().splitlines())
    assert {row["loc"]: row["reason"] for row in rejects} == {f"{BASE}/{n}": rule for n, (_, rule) in unfit.items()}


def test_a_page_is_listed_by_the_spelling_that_it_calls_canonical():
    files = {
        "a.html": "/a",
        "b/index.html": "/b",
        "c/index.html": "/c/index.html",
        "d.html": "/d/",
        "d/index.html": "/",
    }
    write("site", {name: canonical(href) for name, href in files.items()})
    build()
    assert paths() == ["/a", "/b", "/c/index.html"]


def test_a_site_under_a_sub_path_with_hreflang_and_images():
    base = f"{BASE}/docs"
    links = '<link rel=alternate hreflang=en href="/docs/docs/"><link rel=alternate hreflang=de href="../de/">'
    page = canonical(f"{base}/docs/") + links + '<img src="../tea pot.png?a&amp;b">'
    write("site", {"docs/index.html": page, "robots.txt": "User-agent: *\nDisallow: /"})
    report = build(base=base + "/", images=True)
    assert paths(base) == ["/docs/"]
    tree = etree.fromstring(content(set_files("out")[0]))
    assert [link.get("href") for link in tree.iter("{*}link")] == [f"{base}/docs/", f"{base}/de/"]
    assert tree.findtext(".//{*}image/{*}loc") == f"{base}/tea%20pot.png?a&b"
    assert any("robots.txt was not applied" in note for note in report.notes)
    assert_valid(*set_files("out"))


def test_links_between_folders_are_followed_but_not_in_circles():
    write("site", {"v2/index.html": ""})
    for name, target in {"latest": "v2", "v2/up": "..", "v2/out": "../..", "broken.html": "gone"}.items():
        Path("site", name).symlink_to(target)
    build()
    assert paths() == ["/latest/", "/v2/"]


def test_titles_reach_feeds_only():
    write("site", {"index.html": "<title>Tea &amp;\n cake</title>"})
    assert not build().findings
    sitemill.build("site", "feed", base_url=BASE, format="rss")
    assert any(b"<title>Tea &amp; cake</title>" in file.read_bytes() for file in Path("feed").glob("sitemap*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["site"], "needs --base-url"),
        (["empty", "--base-url", BASE], "no HTML file"),
        (["site", "--base-url", BASE, "--source-dir", "gone"], "not a folder"),
    ],
)
def test_refusals(arguments, message):
    write(".", {"site/index.html": "", "empty/a.css": ""})
    result = run("build", *arguments, "--out", "out")
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.fixture
def history():
    git("init", "-b", "main")
    commit({"docs/index.md": "1", "docs/чай.md": "1", "docs/guide/a.md": "1", "docs/own.md": "1"}, MARCH)
    commit({"docs/guide/a.md": "2"}, APRIL)
    commit({"unrelated.txt": "1"}, MAY)
    write("site", dict.fromkeys(["index.html", "чай/index.html", "guide/a/index.html", "tags/a/index.html"], ""))
    write("site", {"own/index.html": '<meta property="article:modified_time" content="2026-06-01">'})


def test_dates_come_from_the_page_or_else_its_sources_history(history):
    report = build(source_dir="docs")
    assert dates() == {
        "/": MARCH,
        "/%D1%87%D0%B0%D0%B9/": MARCH,
        "/guide/a/": APRIL,
        "/own/": "2026-06-01",
        "/tags/a/": None,
    }
    assert any(note.startswith("No lastmod for 1 page ") for note in report.notes)


def test_without_a_source_the_note_says_how_to_get_dates(history):
    assert any("--source-dir" in note for note in build().notes)
    assert dates()["/"] is None


def test_a_shallow_clone_gives_no_dates(history):
    git("clone", "--depth", "1", Path.cwd().as_uri(), "shallow")
    notes = " ".join(build(source_dir="shallow/docs").notes)
    assert set(dates().values()) == {None, "2026-06-01"}
    assert "git fetch --unshallow" in notes
    git("fetch", "--unshallow", folder="shallow")
    build(source_dir="shallow/docs")
    assert dates()["/guide/a/"] == APRIL


def test_tracked_pages_are_dated_unless_edited_since(history):
    commit({"site/index.html": "1", "site/tags/a/index.html": "1"}, MAY)
    write("site", {"index.html": "edited"})
    build()
    assert (dates()["/tags/a/"], dates()["/"]) == (MAY, None)


def test_a_merge_dates_only_what_it_changed_itself(history):
    git("switch", "-c", "side")
    commit({"docs/index.md": "side"}, "2026-05-02T10:00:00+02:00")
    git("switch", "main")
    commit({"unrelated.txt": "2", "docs/own.md": "2"}, MAY)
    git("merge", "--no-commit", "side")
    commit({"docs/guide/a.md": "resolved"}, "2026-05-03T10:00:00+02:00")
    build(source_dir="docs")
    assert (dates()["/"][:10], dates()["/guide/a/"][:10]) == ("2026-05-02", "2026-05-03")


def test_sources_outside_git_are_explained():
    write(".", {"site/index.html": "", "docs/index.md": ""})
    assert any("git says" in note for note in build(source_dir="docs").notes)


@pytest.mark.parametrize(
    ("page", "tracked", "source"),
    [
        ("a/b.html", "a/b.rst a/b.png b.rst", "a/b.rst"),
        ("a/index.html", "a/README.md", "a/README.md"),
        ("a/index.html", "a/README.md a/_index.md", "a/_index.md"),
        ("de/a/index.html", "a/index.md a/index.de.md", "a/index.de.md"),
        ("guide/first-steps/index.html", "01-guide/02-First_Steps.mdx", "01-guide/02-First_Steps.mdx"),
        ("news/2026/03/01/tea.html", "_posts/2026-03-01-tea.md _posts/2025-03-01-tea.md", "_posts/2026-03-01-tea.md"),
        ("blog/tea/index.html", "_posts/2026-03-01-tea.md", "_posts/2026-03-01-tea.md"),
        ("blog/tea/index.html", "_posts/2026-03-01-tea.md _posts/2025-03-01-tea.md", None),
        ("tags/tea/index.html", "tea.md", None),
        ("a/index.html", "a.md a/index.md", None),
    ],
)
def test_pages_are_matched_to_sources(page, tracked, source):
    assert match_sources([page], tracked.split()).get(page) == source
