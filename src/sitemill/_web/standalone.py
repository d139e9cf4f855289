"""The server behind `sitemill serve`."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from .._model.errors import OptionError
from .responses import PublishedFiles, refusal
from .serving import chunks_of


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request gets its 400, and deserves no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


def serve(folder: str, host: str, port: int, on_start: Callable[[str], None]) -> None:
    """Runs until interrupted."""
    files = PublishedFiles(folder)
    if not Path(folder).is_dir():
        raise OptionError(f"there is no folder {folder}")

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        headers = {name.lower(): value for name, value in request.headers.items()}
        answer = await asyncio.to_thread(files.answer, request.method, request.path, headers) or refusal(request.method)
        response = web.StreamResponse(status=answer.status, headers=answer.headers)
        with answer.body, contextlib.suppress(ConnectionError):
            await response.prepare(request)
            async for chunk in chunks_of(answer):
                await response.write(chunk)
        return response

    async def listen() -> None:
        logger = logging.getLogger(__name__)
        logger.addFilter(_is_our_fault)
        runner = web.ServerRunner(web.Server(handle, access_log=None, logger=logger), shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
            index = "sitemap.xml" if Path(folder, "sitemap.xml").exists() else ""
            on_start(f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/{index}")
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    asyncio.run(listen())
