"""The page's jobs: a temporary folder and a process for each. Ending the process cancels a job at any stage."""

import asyncio
import contextlib
import secrets
import shutil
import sys
import tempfile
import zipfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

import orjson

UPLOADS, FILES = "uploads", "files"
KEPT_RESULTS = 12


class Job:
    def __init__(self, root: Path) -> None:
        self.id = secrets.token_hex(16)
        self.folder = root / self.id
        self._archive: asyncio.Future[Path] | None = None
        (self.folder / UPLOADS).mkdir(parents=True)

    async def archive(self) -> Path:
        self._archive = self._archive or asyncio.ensure_future(asyncio.to_thread(self._pack))
        return await asyncio.shield(self._archive)

    def _pack(self) -> Path:
        path = self.folder / "sitemaps.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in sorted((self.folder / FILES).glob("[!.]*")):
                archive.write(file, file.name, zipfile.ZIP_STORED if file.suffix == ".gz" else None)
        return path


class Workshop:
    def __init__(self) -> None:
        self.results: dict[str, Job] = {}
        self._root = Path(tempfile.mkdtemp(prefix="sitemill-ui-"))
        self._spare = asyncio.ensure_future(self._start_worker())  # It loads Polars while the user types.

    async def _start_worker(self) -> Process:
        # -P keeps the working folder, which will hold uploads, off the import path.
        command = (sys.executable, "-P", "-m", f"{__package__}.worker")
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, start_new_session=True)

    @contextlib.contextmanager
    def job(self) -> Iterator[Job]:
        """Its uploads go when it ends, and so does the rest unless it was kept."""
        job = Job(self._root)
        try:
            yield job
        finally:
            shutil.rmtree(job.folder / UPLOADS if job.id in self.results else job.folder, ignore_errors=True)

    def keep(self, job: Job) -> None:
        self.results[job.id] = job
        for oldest in list(self.results)[:-KEPT_RESULTS]:
            self.discard(oldest)

    def discard(self, job_id: str) -> None:
        if job := self.results.pop(job_id, None):
            shutil.rmtree(job.folder, ignore_errors=True)

    async def run(self, job: Job, order: bytes, send: Callable[[bytes], Awaitable[None]]) -> None:
        """Pass on the worker's events, which are JSON lines. The last is a result, an index's children or an error."""
        async with self._worker() as worker:
            assert worker.stdin
            assert worker.stdout
            worker.stdin.write(orjson.dumps(str(job.folder)) + b"\n" + order)
            while (line := await worker.stdout.readline()).startswith(b'{"progress"'):
                await send(line)
            if line.strip() == b"result":
                self.keep(job)
            if line:
                await send((job.folder / "outcome.json").read_bytes() + b"\n")
            else:
                reason = "the job stopped unexpectedly; the terminal that runs sitemill may say why"
                await send(orjson.dumps({"error": reason}) + b"\n")

    @contextlib.asynccontextmanager
    async def _worker(self) -> AsyncIterator[Process]:
        taken, self._spare = self._spare, asyncio.ensure_future(self._start_worker())
        try:
            yield await asyncio.shield(taken)
        finally:
            await _end(taken)

    async def close(self) -> None:
        await _end(self._spare)
        shutil.rmtree(self._root, ignore_errors=True)


async def _end(starting: Awaitable[Process]) -> None:
    worker = await starting
    with contextlib.suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()
