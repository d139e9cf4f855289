"""What the benchmark's cases share: inputs, peers, and the timing of whole processes."""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import sitemill

HERE = Path(__file__).resolve().parent
SHARED = HERE.parent.parent / "shared"
SITEMILL = [sys.executable, "-m", "sitemill"]
BASE = "https://shop.example"


class Case(NamedTuple):
    """`at_least` is the target for the peer's time over ours. `before` runs ahead of each timing."""

    name: str
    ours: list
    peer_name: str
    peer: list
    at_least: float = 0
    most_mb: float | None = None
    before: Callable[[], None] | None = None
    rounds: int | None = None
    own_process: bool = True  # Else the command only sets the work off, and its memory says nothing.
    refused: bool = False  # Whether the job is meant to exit 2.
    verify: Callable[[], None] | None = None  # Runs after each of our timings.
    share: float = 1  # Our input's size over the peer's.


class Timing(NamedTuple):
    seconds: float
    megabytes: float = 0  # At the peak.
    user_seconds: float = 0  # Processor time outside the kernel.


def add_arguments(parser: argparse.ArgumentParser, rounds: int) -> argparse.ArgumentParser:
    parser.add_argument("--scale", type=float, default=1, help="shrink every input by this factor")
    parser.add_argument("--rounds", type=int, default=rounds, help="the median of this many runs counts")
    parser.add_argument("--only", default="", help="a regular expression for the names of rows")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "sitemill-bench"))
    return parser


def work_folder(arguments: argparse.Namespace) -> Path:
    """Also compiles the package, so that no timing pays for that."""
    compileall.compile_dir(Path(sitemill.__file__).parent, quiet=1)
    arguments.work.mkdir(parents=True, exist_ok=True)
    return arguments.work.resolve()


def size_of(path: Path) -> int:
    return sum(map(size_of, path.iterdir())) if path.is_dir() else path.stat().st_size


def measure(command: list, refused: bool = False) -> Timing:
    """Exit code 1 reports findings or differences, unless Python crashed."""
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile("r") as memory:
        # Through GNU time, as a child of this process would be charged with this process's memory.
        timed = ["time", "-q", "-f", "%M %U", "-o", memory.name, *map(str, command)]
        started = time.perf_counter()
        code = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=errors).returncode
        seconds = time.perf_counter() - started
        errors.seek(0)
        said = errors.read().decode(errors="replace")
        if code not in ((2,) if refused else (0, 1)) or (code and ("Traceback" in said or "node:" in said)):
            raise RuntimeError(f"{command} exited with {code}:\n{said[-2000:]}")
        kibibytes, user_seconds = memory.read().split()[-2:]
        return Timing(seconds, int(kibibytes) * 1024 / 1e6, float(user_seconds))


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
