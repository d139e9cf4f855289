"""A published set as an ASGI or a WSGI application."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, MutableMapping
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import FileWrapper

from .responses import CHUNK_BYTES, Answer, PublishedFiles, could_be_served, refusal

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
ASGIApplication = Callable[[Message, Receive, Send], Awaitable[None]]


def wsgi_app(folder: str | os.PathLike[str], app: WSGIApplication | None = None) -> WSGIApplication:
    """Serve the sitemap files, robots.txt and IndexNow key in `folder`. Other requests go to `app`, or get a 404."""
    files = PublishedFiles(folder)

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        method = environ["REQUEST_METHOD"]
        path = environ.get("PATH_INFO", "").encode("latin-1", "replace").decode(errors="replace")
        headers = {key[5:].lower().replace("_", "-"): text for key, text in environ.items() if key.startswith("HTTP_")}
        answer = files.answer(method, path, headers)
        if answer is None and app is not None:
            return app(environ, start_response)
        answer = answer or refusal(method)
        start_response(f"{answer.status} {HTTPStatus(answer.status).phrase}", list(answer.headers.items()))
        return FileWrapper(answer.body, CHUNK_BYTES)

    return application


def asgi_app(folder: str | os.PathLike[str], app: ASGIApplication | None = None) -> ASGIApplication:
    """Serve the sitemap files, robots.txt and IndexNow key in `folder`. Other requests go to `app`, or get a 404."""
    files = PublishedFiles(folder)

    async def application(scope: Message, receive: Receive, send: Send) -> None:
        answer = None
        if scope["type"] == "http" and could_be_served(scope["method"], path := _below_mount(scope)):
            headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
            answer = await asyncio.to_thread(files.answer, scope["method"], path, headers)
        if answer is None and app is not None:
            await app(scope, receive, send)
        elif scope["type"] == "http":
            await _send(answer or refusal(scope["method"]), send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})

    return application


def _below_mount(scope: Message) -> str:
    path: str = scope["path"]
    mount = scope.get("root_path", "").rstrip("/")
    return path[len(mount) :] if path.startswith(mount + "/") else path


async def _send(answer: Answer, send: Send) -> None:
    with answer.body:
        headers = [(name.lower().encode(), value.encode()) for name, value in answer.headers.items()]
        await send({"type": "http.response.start", "status": answer.status, "headers": headers})
        async for chunk in chunks_of(answer):
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})


async def chunks_of(answer: Answer) -> AsyncIterator[bytes]:
    """The body, read without holding up the event loop."""
    while chunk := await asyncio.to_thread(answer.body.read, CHUNK_BYTES):
        yield chunk
        if len(chunk) < CHUNK_BYTES:
            return
