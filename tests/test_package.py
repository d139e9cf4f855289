"""The package as people install it."""

import os
import shutil
import subprocess
import sys

import pytest
from browsing import chromium, opened, page_server
from support import BASE, ROOT, program, set_locs, spawn

import sitemill


def test_public_names():
    names = """Alternate Diff Entries Finding Image News OptionError Page PublishError RefusedError Report SearchConsole
    Section SitemillError SourceError Sources StrictError SubmitError Video asgi_app build check crawl diff index merge
    read robots split submit_indexnow submit_websub wsgi_app"""
    assert sitemill.__all__ == names.split()
    assert all(callable(getattr(sitemill, name)) for name in sitemill.__all__)


def test_help_loads_nothing_heavy():
    result = spawn("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "build" in result.stdout
    assert "click" in result.stderr
    assert not [name for name in ("polars", "aiohttp", "lxml") if name in result.stderr]


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore.exceptions", None)
    with pytest.raises(sitemill.SitemillError, match=r'pip install "sitemill\[cloud\]"'):
        sitemill.build(["/a"], "s3://bucket", base_url=BASE)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(route, tmp_path):
    def call(*command, **how):
        return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **how).stdout

    pip = [sys.executable, "-m", "pip"]
    if route == "wheel":
        call(*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT)
        package = next(tmp_path.glob("*.whl"))
    else:
        program("git")
        package = f"git+{ROOT.as_uri()}"
    call(*pip, "install", "--no-deps", "--no-build-isolation", "--target", "site", package)
    installed = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert call(sys.executable, "-c", "import sitemill; print(sitemill.__file__)", **installed).startswith(
        str(tmp_path)
    )
    shutil.copy(ROOT / "examples/pages.csv", ".")
    call("site/bin/sitemill", "build", "pages.csv", "--base-url", BASE, "--out", "out", **installed)
    assert len(set_locs("out")) == 7
    assert (tmp_path / "site/sitemill/py.typed").exists()
    command = ["env", f"PYTHONPATH={tmp_path / 'site'}", tmp_path / "site/bin/sitemill"]
    with page_server(tmp_path, command) as server, chromium() as browser, opened(browser, server.url) as tab:
        tab.get_by_role("button", name="Try an example").click()
        tab.get_by_role("button", name="Split", exact=False).last.click()
        tab.get_by_text("Sitemap: https://").first.wait_for()
