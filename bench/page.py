"""The web page in Chromium, timed from the paste or drop to the result on screen.

The server and the browser stay up between timings. Each timed process only tells the browser to start and waits for
its answer, so its memory is not the page's.
"""

import itertools
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from harness import BASE, SITEMILL, Case, main_csv

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from browsing import chromium, drop, opened, page_server

PASTE_SECONDS = 2
LONGEST_FREEZE_MS = 200
LONGEST_CANCEL_SECONDS = 1

_ASK = """
import socket, sys
connection = socket.create_connection(("127.0.0.1", sys.argv[1]))
connection.send(sys.argv[2].encode())
answer = connection.makefile().read()
assert answer == "done", answer
"""
_WATCH_FREEZES = """() => {
    window.freeze = 0;
    new PerformanceObserver((list) => { freeze = Math.max(freeze, ...list.getEntries().map((t) => t.duration)); })
        .observe({ type: "longtask" });
}"""


class _User:
    def __init__(self, page, server, table, rows, pasted):
        self.page, self.server, self.table, self.rows, self.pasted = page, server, table, rows, pasted

    def prepare(self):
        self.page.reload()
        self.page.get_by_label("Base URL", exact=True).fill(BASE)
        self.page.evaluate("text => navigator.clipboard.writeText(text)", "\n".join(self.pasted))
        self.page.evaluate(_WATCH_FREEZES)
        time.sleep(1)  # Nobody pastes in a page's first second, which is when the server's worker loads.

    def paste(self):
        self.page.focus("#input")
        self.page.keyboard.press("ControlOrMeta+V")
        self._split(len(self.pasted))

    def drop(self):
        drop(self.page, "#input", self.table)
        self._split(self.rows)
        freeze = self.page.evaluate("freeze")
        print(f"The page's longest freeze over 50 ms: {freeze} ms", file=sys.stderr)
        assert freeze <= LONGEST_FREEZE_MS, f"the page froze for {freeze} ms"

    def cancel(self):
        drop(self.page, "#input", self.table)
        self.page.click("#run")
        self.page.wait_for_selector("#stage:has-text('Reading')")
        deadline = time.monotonic() + LONGEST_CANCEL_SECONDS
        self.page.keyboard.press("Escape")
        while self.server.stored():
            assert time.monotonic() < deadline, "a cancelled job kept its files"
            time.sleep(0.01)

    def _split(self, rows):
        self.page.keyboard.press("Control+Enter")
        read = self.page.locator(".totals dd").first.inner_text(timeout=300_000)
        assert read == f"{rows:,}", f"the page read {read} of {rows:,} rows"


def _obey(listener, work, *inputs):
    with listener, page_server(work) as server, chromium() as browser, opened(browser, server.url) as page:
        user = _User(page, server, *inputs)
        while True:
            with listener.accept()[0] as connection:
                if (step := connection.recv(100).decode()) == "stop":
                    return
                try:
                    getattr(user, step)()
                    connection.send(b"done")
                except Exception as error:
                    connection.send(f"{step}: {error}".encode())


def cases(work: Path, scale: float):
    rows = int(2_000_000 * scale)
    table = main_csv(work, rows)
    with table.open(encoding="utf-8") as lines:
        pasted = [line.partition(",")[0] for line in itertools.islice(lines, 1, 1 + int(100_000 * scale))]
    (folder := work / "page").mkdir(exist_ok=True)
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    browser = threading.Thread(target=_obey, args=(listener, folder, table, rows, pasted))
    browser.start()

    def ask(step):
        return [sys.executable, "-S", "-c", _ASK, str(port), step]

    def prepare():
        shutil.rmtree(work / "page-split", ignore_errors=True)
        subprocess.run(ask("prepare"), check=True)

    try:
        budget = [sys.executable, "-S", "-c", f"import time; time.sleep({PASTE_SECONDS})"]
        yield Case(
            f"Web page: paste {len(pasted):,}",
            ask("paste"),
            f"a {PASTE_SECONDS} s budget",
            budget,
            1,
            before=prepare,
            own_process=False,
        )
        command = [*SITEMILL, "split", str(table), "--base-url", BASE, "--out", str(work / "page-split")]
        yield Case(
            f"Web page: drop {rows:,}", ask("drop"), "sitemill split", command, 0.4, before=prepare, own_process=False
        )
        if scale >= 1:  # A smaller job is over before it can be cancelled.
            prepare()
            subprocess.run(ask("cancel"), check=True)
    finally:
        subprocess.run(ask("stop"), capture_output=True)
        browser.join()
