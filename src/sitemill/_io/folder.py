"""A set in a local folder, and files that appear whole or not at all."""

import contextlib
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from .._model.errors import PublishError
from .store import Store
from .streams import chunks_of

WAIT_SECONDS = 600
_LOCK = ".sitemill-lock"
_STAGING = ".sitemill-staging"


def make_public_folder(path: Path) -> list[Path]:
    """Create a folder that the web server's user can enter, whatever the umask. Returns what was created."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    for folder in reversed(missing):
        folder.mkdir(exist_ok=True)
        _grant(folder, 0o055)
    return missing


def _grant(path: Path, bits: int) -> None:
    path.chmod(stat.S_IMODE(path.stat().st_mode) | bits)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")


@contextlib.contextmanager
def locked_file(path: Path) -> Iterator[None]:
    """Become a file's one writer, and remove the draft that a killed one may have left."""
    path = path.resolve()
    with locked(path.with_name(f".{path.name}.lock")):
        _draft_of(path).unlink(missing_ok=True)
        yield


@contextlib.contextmanager
def replace_file(path: Path, public: bool = True, locked_by_caller: bool = False) -> Iterator[IO[bytes]]:
    """Write a file under another name, and rename it once it is whole."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout.
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    make_public_folder(path.parent)
    draft = _draft_of(path) if locked_by_caller else path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, draft)
        elif public:
            _grant(draft, 0o044)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _move(staged: Path, to: Path) -> None:
    """Windows refuses while a web server has the old file open, which does not last."""
    for _ in range(100 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            staged.replace(to)
            return
        time.sleep(0.1)
    staged.replace(to)


def _try_lock(file: IO[bytes]) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(file.fileno()), os.stat(file.name))  # The last holder may have removed it.
    except (BlockingIOError, PermissionError, FileNotFoundError):
        return False


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock that dies with its process and leaves no file behind."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        make_public_folder(path.parent)
        with path.open("ab") as file:
            if _try_lock(file):
                try:
                    yield
                finally:
                    if sys.platform == "win32":  # There an open file cannot be removed, by us or by a rival.
                        file.close()
                    with contextlib.suppress(OSError):
                        path.unlink()
                return
        if time.monotonic() > deadline:
            raise PublishError(f"another sitemill has held {path} for {WAIT_SECONDS // 60} minutes")
        time.sleep(0.05)


class Folder(Store):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.location = str(path)
        if path.exists() and not path.is_dir():
            raise PublishError(f"{path} is a file, and a folder is needed")

    def _entries(self) -> list[os.DirEntry[str]]:
        return list(os.scandir(self.path)) if self.path.exists() else []

    def names(self) -> set[str]:
        return {entry.name for entry in self._entries()}

    def folders(self) -> list[str]:
        return sorted(entry.name for entry in self._entries() if entry.is_dir())

    def below(self, folder: str) -> "Folder":
        return Folder(self.path / folder)

    def open(self, name: str, head_only: bool = False) -> Iterator[bytes]:
        if not (self.path / name).is_file():
            raise FileNotFoundError(name)
        with (self.path / name).open("rb") as file:
            yield from [file.read(4096)] if head_only else chunks_of(file)

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        created = make_public_folder(self.path)
        staging = self.path / _STAGING  # On the same file system, so that a rename publishes.
        try:
            with locked(self.path / _LOCK):
                shutil.rmtree(staging, ignore_errors=True)
                staging.mkdir(0o700)
                try:
                    yield staging
                finally:
                    shutil.rmtree(staging, ignore_errors=True)
        finally:
            for folder in created:
                with contextlib.suppress(OSError):  # It stays if anything was published.
                    folder.rmdir()

    def put(self, files: dict[str, tuple[Path, str]]) -> None:
        make_public_folder(self.path)
        for name, (staged, _) in files.items():
            _grant(staged, 0o044)
            _move(staged, self.path / name)

    def copy(self, name: str, to: str) -> None:
        (self.path / to).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(self.path / name, self.path / to)

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)
