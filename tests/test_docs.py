"""The manual cannot drift: its examples run, its links lead somewhere, and its references are generated."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from generate import PAGES, commands_page
from support import ROOT

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(examples, MANUAL)), ids=lambda page: page.name)
def test_examples_run(page):
    shutil.copytree(ROOT / "examples", "examples")
    shell = "import subprocess; subprocess.run(['bash', '-eo', 'pipefail', '-c', {!r}], check=True)"
    script = "\n".join(code if kind == "python" else shell.format(code) for kind, code in examples(page))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text("utf-8") == PAGES[name](), "python docs/generate.py"


def test_links_lead_somewhere():
    for page in MANUAL:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles], page.name


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL[1:] if f"docs/{page.name}" not in MANUAL[0].read_text("utf-8")] == []


def test_examples_use_only_flags_that_exist():
    known = set(re.findall(r"--[\w-]+", commands_page()))
    for page in MANUAL:
        for command in re.findall(r"sitemill [a-z]+ [^`|\n]*", page.read_text("utf-8")):
            assert "manage.py" in page.read_text("utf-8") or set(re.findall(r"--[\w-]+", command)) <= known, command
