"""A real generator's site, from its folder and from behind a real server."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import entries, program, set_locs

import sitemill

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; gzip on; types {{ text/html html; application/xml xml; text/plain txt; }}
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server {{ listen 127.0.0.1:{port}; root www; location /manual/secret/ {{ add_header X-Robots-Tag noindex; }} }}
}}
"""
PAGES = {
    "index.md": "[Guide](guide/index.md) [Tea](<guide/grüner tee.md>) [Secret](secret.md) [Bare](/manual/guide)",
    "guide/index.md": "# Guide",
    "guide/grüner tee.md": "# Tee",
    "secret.md": "# Secret",
    "lonely.md": "# Lonely",
}
LINKED = {"", "guide/", "guide/gr%C3%BCner%20tee/"}


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mkdocs")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    url = f"http://127.0.0.1:{port}/manual/"
    for name, text in PAGES.items():
        (folder / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "docs" / name).write_text(text)
    (folder / "mkdocs.yml").write_text(f"site_name: Tea\nsite_url: {url}\nsite_dir: www/manual\nnav: [index.md]")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-q"], cwd=folder, check=True)
    (folder / "www/robots.txt").write_text(f"Sitemap: {url}sitemap.xml")
    (folder / "nginx.conf").write_text(NGINX.format(port=port))
    with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while not (folder / "nginx.pid").exists():  # Written once it listens.
                assert server.poll() is None
                time.sleep(0.01)
            yield url, folder / "www/manual"
        finally:
            server.terminate()


def test_the_folder_gives_the_pages_that_mkdocs_lists(manual):
    url, folder = manual
    report = sitemill.build(folder, "out", base_url=url)
    assert sorted(set_locs("out")) == sorted(loc for loc, _ in entries(Path(folder, "sitemap.xml")))
    assert (report.written, report.count("page-error")) == (5, 1)


def test_verify_sees_what_only_the_server_says(manual):
    url, folder = manual
    sitemill.build(folder, "out", base_url=url, verify=True)
    assert set(set_locs("out")) == {url + path for path in LINKED | {"lonely/"}}


def test_the_crawl_gives_the_linked_pages(manual):
    url, _ = manual
    report = sitemill.build(None, "out", crawl=url, base_url=url)
    assert (set(set_locs("out")), report.count("page-redirects")) == ({url + path for path in LINKED}, 1)


def test_check_finds_the_noindex_page_and_the_orphan(manual):
    url, _ = manual
    report = sitemill.check(url + "sitemap.xml", live=True, crawl=True)
    assert {finding.rule: [sample.value for sample in finding.samples] for finding in report.findings} == {
        "page-noindex": [f"{url}secret/ (X-Robots-Tag)"],
        "page-orphan": [f"{url}lonely/"],
    }
