"""What the benchmark's cases share: inputs, peers, and the timing of whole processes."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHARED = HERE.parent.parent / "shared"
SITEMILL = [sys.executable, "-m", "sitemill"]
BASE = "https://shop.example"


@dataclass
class Case:
    """`at_least` is the target for the peer's time over ours. `before` runs ahead of each timing."""

    name: str
    ours: list
    peer_name: str
    peer: list
    at_least: float
    most_mb: float | None = None
    before: Callable[[], None] | None = None
    rounds: int | None = None
    own_process: bool = True  # Else the command only sets the work off, and its memory says nothing.


def measure(command: list) -> tuple[float, float]:
    """Seconds, and peak megabytes. Exit code 1 reports findings or differences, unless Python crashed."""
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile("r") as memory:
        # Through GNU time, as a child of this process would be charged with this process's memory.
        timed = ["time", "-q", "-f", "%M", "-o", memory.name, *map(str, command)]
        started = time.perf_counter()
        code = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=errors).returncode
        seconds = time.perf_counter() - started
        errors.seek(0)
        said = errors.read().decode(errors="replace")
        if code not in (0, 1) or (code and ("Traceback" in said or "node:" in said)):
            raise RuntimeError(f"{command} exited with {code}:\n{said[-2000:]}")
        return seconds, int(memory.read().split()[-1]) * 1024 / 1e6


def emptied(*folders: Path) -> Callable[[], None]:
    def empty() -> None:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)

    return empty


def made(path: Path, make: Callable[[Path], object]) -> Path:
    """A file that is made once and kept for later runs."""
    if not path.exists():
        draft = path.with_name("draft-" + path.name)
        make(draft)
        draft.rename(path)
    return path


def main_csv(work: Path, rows: int) -> Path:
    script = SHARED / "bench" / "make_urls.py"
    return made(
        work / f"main-{rows}.csv", lambda to: subprocess.run([sys.executable, script, str(rows), to], check=True)
    )


def go_baseline(work: Path) -> Path:
    """Needs `go` on the path."""
    source = SHARED / "bench" / "gobaseline"
    return made(work / "gobaseline", lambda to: subprocess.run(["go", "build", "-o", to, "."], cwd=source, check=True))


def node_modules(work: Path) -> Path:
    if not (work / "node_modules" / "sitemap").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", work, "sitemap@9"], check=True)
    return work / "node_modules"


def peer_python(work: Path, *packages: str) -> Path:
    """An interpreter of the peers' own, so that they stay out of the project's environment."""
    python = work / "peers" / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", work / "peers"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *packages], check=True)
    return python
