"""The server behind the local web page."""

import asyncio
import signal
import socket
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.http import HttpProcessingError

from .. import __version__
from .._io.streams import Unpacked, chunks_of
from .._model.errors import OptionError, SitemillError
from .._model.limits import MAX_BYTES, MAX_URLS
from .._model.options import Options
from .._model.text import redact
from .names import first_addresses
from .order import MAX_INPUTS, MAX_UPLOAD_BYTES, Order, Upload, form_options
from .report import STATIC
from .workshop import FILES, UPLOADS, Job, Workshop

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Not left to the system: on Windows, the registry may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PREVIEW_BYTES = 6_000

_WORKSHOP = web.AppKey("workshop", Workshop)
_HOSTS = web.AppKey("hosts", set[str])
_routes = web.RouteTableDef()


def run(port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise SitemillError(f"port {port} is taken or not allowed; leave out --port to use a free one") from None
    port = listener.getsockname()[1]

    async def workshop(app: web.Application) -> AsyncIterator[None]:
        app[_WORKSHOP] = Workshop()
        # A browser may not return until it is closed.
        threading.Thread(target=announce, args=(f"http://127.0.0.1:{port}/",), daemon=True).start()
        yield
        await app[_WORKSHOP].close()

    app = web.Application(middlewares=[_guard])
    app[_HOSTS] = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
    app.add_routes(_routes)
    app.cleanup_ctx.append(workshop)
    app.on_response_prepare.append(_add_headers)
    if hasattr(signal, "SIGHUP"):  # Closing the terminal cleans up as Ctrl+C does.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGINT))
    web.run_app(app, sock=listener, print=None, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)


@web.middleware
async def _guard(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    """Other sites can make a browser call this server, also under a host name of their own."""
    host = request.headers.get("Host", "").lower()
    foreign_origin = request.headers.get("Origin", f"http://{host}") != f"http://{host}"
    foreign_site = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and request.path != "/"
    if host not in request.app[_HOSTS] or foreign_origin or foreign_site:
        raise web.HTTPForbidden(text="This server answers only its own page.")
    try:
        return await handler(request)
    except SitemillError as error:
        return web.json_response({"error": redact(str(error))}, status=400)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


@_routes.get("/")
@_routes.get(r"/{name:[a-z-]+\.(?:css|js|svg)}")
async def _static(request: web.Request) -> web.FileResponse:
    path = STATIC / request.match_info.get("name", "index.html")
    return web.FileResponse(path, headers={"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"})


@_routes.get("/limits.json")
async def _limits(_: web.Request) -> web.Response:
    limits = {"urls": MAX_URLS, "bytes": MAX_BYTES, "upload": MAX_UPLOAD_BYTES, "inputs": MAX_INPUTS}
    return web.json_response(limits | {"version": __version__})


@_routes.get("/names")
async def _names(request: web.Request) -> web.Response:
    given = {name: True if name == "gzip" else value for name, value in request.query.items()}
    try:
        return web.json_response({"addresses": first_addresses(Options(form_options(given, "split")))})
    except OptionError as error:  # Half-typed options are routine here.
        return web.json_response({"error": redact(str(error))})


@_routes.post("/jobs")
async def _job(request: web.Request) -> web.StreamResponse:
    """The body is an order on one line, then its uploads end to end. Closing the connection cancels the job."""
    try:
        line = await request.content.readline()
    except (HttpProcessingError, ValueError):
        raise OptionError("the options and file names are too long") from None
    order = Order.parse(line)
    if sum(upload.size for upload in order.uploads) > MAX_UPLOAD_BYTES:
        refusal = f"the page takes {MAX_UPLOAD_BYTES / 1e9:g} GB at a time; gzip the input, or use the command line"
        return web.json_response({"error": refusal}, status=413)
    workshop = request.app[_WORKSHOP]
    with workshop.job() as job:
        for upload in order.uploads:
            await _receive(request, upload, job.folder / UPLOADS / upload.path)
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson; charset=utf-8"})
        await response.prepare(request)
        await workshop.run(job, line.rstrip() + b"\n", response.write)
    return response


async def _receive(request: web.Request, upload: Upload, path: Path) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        with path.open("xb") as file:
            while missing := upload.size - file.tell():
                if not (chunk := await request.content.read(min(missing, 1 << 20))):
                    raise OptionError(f"the upload of {upload.path} broke off")
                file.write(chunk)
    except OSError as error:
        raise SitemillError(f"cannot store {upload.path}: {error.strerror}") from None


def _result(request: web.Request) -> Job:
    if job := request.app[_WORKSHOP].results.get(request.match_info["id"]):
        return job
    raise web.HTTPNotFound(text="This result has been removed. Run the job again.")


def _written_file(request: web.Request) -> Path:
    folder, name = _result(request).folder / FILES, request.match_info["name"]
    if not folder.is_dir() or name not in (path.name for path in folder.iterdir()):
        raise web.HTTPNotFound
    return folder / name


def _download(path: Path) -> web.FileResponse:
    disposition = f"attachment; filename*=UTF-8''{quote(path.name)}"
    return web.FileResponse(
        path, headers={"Content-Type": "application/octet-stream", "Content-Disposition": disposition}
    )


@_routes.delete("/results/{id}")
async def _discard(request: web.Request) -> web.Response:
    request.app[_WORKSHOP].discard(request.match_info["id"])
    return web.Response(status=204)


@_routes.get("/results/{id}/files/{name}")
async def _file(request: web.Request) -> web.FileResponse:
    return _download(_written_file(request))


@_routes.get("/results/{id}/{extent:text|preview}/{name}")
async def _text(request: web.Request) -> web.Response:
    """A file unpacked: all of it, or its first lines."""
    path, whole = _written_file(request), request.match_info["extent"] == "text"

    def unpacked() -> bytes:
        with path.open("rb") as file:
            stream = Unpacked(chunks_of(file))
            return b"".join(stream) if whole else _first_lines(stream.head)

    return web.Response(body=await asyncio.to_thread(unpacked), content_type="text/plain", charset="utf-8")


def _first_lines(head: bytes) -> bytes:
    if len(head) <= _PREVIEW_BYTES:
        return head
    return head[: head.rfind(b"\n", 0, _PREVIEW_BYTES) + 1 or _PREVIEW_BYTES] + "…".encode()


@_routes.get("/results/{id}/sitemaps.zip")
async def _archive(request: web.Request) -> web.FileResponse:
    return _download(await _result(request).archive())


@_routes.get(r"/results/{id}/{name:(?:skipped|duplicates|changes)\.csv}")
async def _table(request: web.Request) -> web.FileResponse:
    return _download(_result(request).folder / request.match_info["name"])


@_routes.get("/results/{id}/report.html")
async def _report(request: web.Request) -> web.FileResponse:
    # The report carries a policy of its own, which allows only its one script and style sheet.
    headers = {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": "frame-ancestors 'self'"}
    return web.FileResponse(_result(request).folder / "report.html", headers=headers)
