import time
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BASE, run, set_locs, sitemapindex, urlset

import sitemill
from sitemill._io.robots import Robots

INDEX = f"{BASE}/sitemap.xml"
LINE = f"Sitemap: {INDEX}"


def test_creates_a_file_that_allows_everything():
    assert run("robots", INDEX).exit_code == 0
    assert Path("robots.txt").read_text() == f"User-agent: *\nDisallow:\n\n{LINE}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("User-agent: *\nDisallow: /a", f"User-agent: *\nDisallow: /a\n{LINE}\n"),
        ("User-agent: *\r\nDisallow: /a\r\n", f"User-agent: *\r\nDisallow: /a\r\n{LINE}\r\n"),
        ("User-agent: *\rDisallow: /a", f"User-agent: *\rDisallow: /a\r{LINE}\r"),
        ("# caf\xe9 \xff\n", f"# caf\xe9 \xff\n{LINE}\n"),
        (f"# {LINE}\n", f"# {LINE}\n{LINE}\n"),
        ("\xef\xbb\xbfsitemap:http://www.Example.com/sitemap.xml # a\nx", f"\xef\xbb\xbfsitemap:{INDEX} # a\nx"),
        ("a\n SITE-MAP : /sitemap.xml.gz\nb\n", f"a\n SITE-MAP : {INDEX}\nb\n"),
        ("sitemap: sitemap.xml\n", f"sitemap: {INDEX}\n"),
        (f"{LINE}\nx\n{LINE}\n", f"{LINE}\nx\n"),
        (f"Sitemap: http://example.com/sitemap.xml\nx\n{LINE}\n", f"x\n{LINE}\n"),
        (f"Sitemap: {BASE}/blog/sitemap.xml\n", f"Sitemap: {BASE}/blog/sitemap.xml\n{LINE}\n"),
        ("Sitemap: https://cdn.example/sitemap.xml\n", f"Sitemap: https://cdn.example/sitemap.xml\n{LINE}\n"),
    ],
)
def test_only_the_index_line_changes_and_only_once(before, after):
    path = Path("robots.txt")
    path.write_bytes(before.encode("latin-1"))
    assert sitemill.robots(INDEX).changed
    assert path.read_bytes() == after.encode("latin-1")
    written = path.stat()
    assert not sitemill.robots(INDEX).changed
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


def test_two_spellings_that_are_both_given_both_stay():
    both = ["https://www.example.com/sitemap.xml", INDEX]
    Path("robots.txt").write_text(LINE + "\n")
    assert Robots(sitemill.robots(both).content).sitemaps == both[::-1]
    assert not sitemill.robots(both).changed


def test_remove_and_dry_run():
    Path("robots.txt").write_text(f"Sitemap: {BASE}/old.xml\nx\n")
    result = run("robots", INDEX, "--remove", f"{BASE}/old.xml", "--dry-run")
    assert result.stdout == f"x\n{LINE}\n"
    assert Path("robots.txt").read_text() == f"Sitemap: {BASE}/old.xml\nx\n"


def test_a_folder_gives_its_index_alone_and_a_sub_path_is_pointed_out():
    Path("public").mkdir()
    Path("public/sitemap.xml").write_text(sitemapindex("https://other.example/a.xml", f"{BASE}/docs/sitemap-1.xml"))
    Path("public/sitemap-1.xml").write_text(urlset(f"{BASE}/docs/a"))
    result = run("robots", "public")
    assert Robots(Path("public/robots.txt").read_bytes()).sitemaps == [f"{BASE}/docs/sitemap.xml"]
    assert f"only at {BASE}/robots.txt" in result.stderr


def test_a_lone_sitemap_needs_its_address():
    Path("sitemap.xml").write_text(urlset(f"{BASE}/a"))
    assert "--public-url" in run("robots", ".").stderr
    assert sitemill.robots(".", public_url=BASE + "/").sitemaps == [INDEX]


@pytest.mark.parametrize(
    ("content", "note"),
    [("User-agent: *\nDisallow: /*.xml$\n", "blocks"), ("#" * 512_000, "ignore whatever follows")],
    ids=["blocked", "too long"],
)
def test_a_line_that_will_have_no_effect_is_pointed_out(content, note):
    Path("robots.txt").write_text(content)
    assert note in run("robots", INDEX).stderr


@pytest.mark.parametrize(
    "url", ["sitemap.xml", f"{INDEX}\nDisallow: /", "https://u:hunter2@example.com/s.xml", "https://"]
)
def test_bad_addresses_are_refused(url):
    result = run("robots", url)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "hunter2" not in result.stderr
    assert not Path("robots.txt").exists()


def test_utf16_is_refused_and_kept():
    Path("robots.txt").write_text("User-agent: *\n", "utf-16")
    assert "UTF-16" in run("robots", INDEX).stderr
    assert Path("robots.txt").read_text("utf-16") == "User-agent: *\n"


def test_build_names_the_index_and_leaves_out_blocked_urls():
    rules = "User-agent: *\nDisallow: /cart\nAllow: /cart/help\n\nUser-agent: other\nDisallow: /\n"
    Path("robots.txt").write_text(rules)
    report = sitemill.build(["/a", "/cart/1", "/cart/help"], "out", base_url=BASE, robots="robots.txt")
    assert (set_locs("out"), report.skipped) == ([f"{BASE}/a", f"{BASE}/cart/help"], 1)
    assert Path("robots.txt").read_text() == f"{rules}{LINE}\n"


def joined(*parts):
    return st.lists(st.sampled_from(parts), max_size=4).map("".join)


PIECES = ("a", "z", "0", "/", "?", ".", "$", "%D1%8F", "%61", "~")
RULE = st.tuples(
    st.sampled_from(["Disallow: /", "disallow /", "Diasllow:/", "Disallow: *", "Allow: /"]), joined(*PIECES, "*", "я")
).map("".join)
AGENT = st.sampled_from(["User-agent: *", "User-agent: googlebot", "User-agent: other"])


@settings(max_examples=200)
@given(st.lists(RULE | AGENT, max_size=6), st.sampled_from("\r\n"), st.lists(joined(*PIECES), min_size=10))
def test_every_blocked_url_is_a_suspect(lines, ending, paths):
    robots = Robots(ending.join(["User-agent: *", *lines]).encode())
    blocked = [url for path in paths if robots.blocks(url := f"{BASE}/{path}")]
    assert pl.Series(blocked, dtype=pl.String).str.contains(robots.suspects() or "^$").all()


def test_rules_of_other_agents_make_no_suspects():
    assert Robots(b"User-agent: other\nDisallow: /\n\nUser-agent: *\nDisallow:\n").suspects() is None


@pytest.mark.parametrize("count", [0, 1_900, 4_000, 20_000])
def test_the_largest_files_are_quick(count):
    rules = "".join(f"Disallow: /p{number}/*x*y\n" for number in range(count))
    started = time.process_time()
    robots = Robots(f"User-agent: *\n{rules}Disallow: /p7/\n".ljust(512_000, "\n").encode())
    assert pl.Series([f"{BASE}/p7/xy"]).str.contains(robots.suspects()).all()
    assert time.process_time() - started < 8
