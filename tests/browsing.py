"""The page's server as a process, and a real browser that can reach nothing but loopback."""

import contextlib
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from support import COMMAND, program

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Server(NamedTuple):
    url: str
    process: subprocess.Popen
    temporary: Path

    def stored(self):
        return sorted(path.name for path in self.temporary.rglob("*") if path.is_file())


@contextlib.contextmanager
def page_server(temporary, command=COMMAND):
    how = {"stderr": subprocess.PIPE, "text": True, "cwd": temporary, "env": os.environ | {"TMPDIR": str(temporary)}}
    with subprocess.Popen([*command, "ui", "--no-browser"], **how) as process:
        try:
            line = process.stderr.readline()
            assert "http://" in line, line + process.stderr.read()
            yield Server(re.search(r"http://\S+", line)[0], process, temporary)
        finally:
            process.terminate()
        said = process.stderr.read()
        assert "Traceback" not in said, said


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=OFFLINE)


@contextlib.contextmanager
def opened(browser, url, **how):
    """A tab that must meet no script error and no breach of its content policy."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"], **how) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.set_default_timeout(30_000)
        page.goto(url)
        yield page
        assert not faults


def paste(page, text, box="#input"):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.focus(box)
    page.keyboard.press("ControlOrMeta+V")


def drop(page, box, *paths):
    """Drag files in from outside the browser."""
    bounds = page.locator(box).bounding_box()
    data = {"items": [], "files": [str(Path(path).resolve()) for path in paths], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send(
            "Input.dispatchDragEvent", {"type": step, "x": bounds["x"] + 9, "y": bounds["y"] + 9, "data": data}
        )


def violations(page):
    found = Axe().run(page, options={"iframes": False, "preload": False, "resultTypes": ["violations"]})
    return [(each["id"], each["nodes"][0]["html"]) for each in found.response["violations"]]
