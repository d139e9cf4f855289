"""The fresh interpreter that runs a job for a forked process, and the conversation between the two.

What cannot be copied stays where it is and is lent: the caller's generators, files and callbacks, and the job's lazy
results. Either side can ask the other to apply a function to a lent object, and answers such requests while it waits.
"""

import contextlib
import itertools
import operator
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .._model.errors import SitemillError
from .._model.report import Report
from . import relay_sources

_CHUNK = 5_000


class _Abandoned(BaseException):
    """The caller has failed or gone. Not an `Exception`, so that the job only cleans up."""


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._incoming = connection.makefile("rb")
        self._lent: dict[int, Any] = {}
        self._numbers = itertools.count()
        self._lock = threading.RLock()
        self._raised_there = 0  # The id of the other side's latest exception.

    def lend(self, value: Any) -> int:
        self._lent[number := next(self._numbers)] = value
        return number

    def ask(self, number: int | None, function: Callable[..., Any], *arguments: Any) -> Any:
        """Have the other side call `function(its link, the lent object, *arguments)`."""
        with self._lock:
            self._send(pickle.dumps(("ask", (number, function, arguments))))
            return self.listen()

    def listen(self) -> Any:
        while True:
            try:
                kind, content = pickle.load(self._incoming)
            except (EOFError, ConnectionError, pickle.UnpicklingError):
                raise self._lost() from None
            if kind == "result":
                return content
            if kind == "error":
                self._raised_there = id(content)
                try:
                    raise content
                finally:
                    del content  # A cycle through this frame would keep the other process alive.
            number, function, arguments = content
            try:
                reply = pickle.dumps(("result", function(self, self._lent.get(number), *arguments)))
            except BaseException as error:
                reply = self._failed(error)
            self._send(reply)

    def _send(self, message: bytes) -> None:
        try:
            self._connection.sendall(message)
        except ConnectionError:
            raise self._lost() from None

    def _lost(self) -> BaseException:
        return _Abandoned()

    def _failed(self, error: BaseException) -> bytes:
        if not isinstance(error, Exception):
            raise error
        if not isinstance(error, SitemillError):
            error.add_note("In sitemill's own process:\n" + "".join(traceback.format_tb(error.__traceback__)))
        try:
            pickle.loads(reply := pickle.dumps(("error", error)))
        except Exception:
            reply = pickle.dumps(("error", RuntimeError("".join(traceback.format_exception(error)))))
        return reply


class _Caller(Link):
    """The forked side, which owns the other process."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        ours.settimeout(None)
        super().__init__(ours)
        # Under uWSGI and mod_wsgi, sys.executable is the server.
        embedded = not Path(sys.executable).name.lower().startswith("python")
        python = Path(sys.prefix, "bin", "python3") if embedded else sys.executable
        start = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"
        with theirs:
            process = subprocess.Popen(
                [python, "-c", start, str(theirs.fileno()), *map(str, sys.path)], pass_fds=[theirs.fileno()]
            )
        self._process = process
        self.close = weakref.finalize(self, _stop, process, os.getpid(), ours, self._incoming)

    def listen(self) -> Any:
        try:
            return super().listen()
        except BaseException as error:
            # Ours: from a source, a callback, Ctrl-C or a time limit. It goes on as it is, once the job has cleaned up.
            if id(error) != self._raised_there:
                self.close()
            self._raised_there = 0
            raise

    def _lost(self) -> BaseException:
        return SitemillError(f"the process that ran the job ended with status {self._process.wait()}")

    def _failed(self, error: BaseException) -> bytes:
        raise error


def _stop(process: "subprocess.Popen[bytes]", owner: int, *handles: Any) -> None:
    if os.getpid() == owner:  # And not a later fork of it.
        process.terminate()
        for handle in handles:
            handle.close()
        process.wait()


def serve(descriptor: int) -> None:
    def abandon(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        connection.shutdown(socket.SHUT_RDWR)  # Wakes any thread that waits for the caller.
        raise _Abandoned

    connection = socket.socket(fileno=descriptor)
    connection.setblocking(True)
    with contextlib.suppress(_Abandoned):
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the caller too, which decides.
        signal.signal(signal.SIGTERM, abandon)
        Link(connection).listen()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def run_elsewhere(job: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    link = _Caller()
    try:
        lent = [relay_sources.lent(value, link) for value in arguments]
        named = {name: relay_sources.lent_option(name, value, link) for name, value in options.items()}
        result = _received(link, link.ask(None, _run, job, lent, named))
    except BaseException:
        link.close()
        raise
    if isinstance(result, Report):
        link.close()
    return result


def _run(link: Link, _: None, job: Callable[..., Any], arguments: list[Any], options: dict[str, Any]) -> Any:
    given = {name: relay_sources.borrowed(value, link) for name, value in options.items()}
    return _offered(link, job(*(relay_sources.borrowed(value, link) for value in arguments), **given))


def _offered(link: Link, value: Any) -> tuple[str, Any]:
    """A result as the caller will get it: copied if it is data, and else lent."""
    if isinstance(value, Iterator):
        return "iterator", link.lend(value)
    if callable(value) or type(value).__module__.startswith(__package__):
        return "object", link.lend(value)
    return "value", value


def _received(link: Link, offer: tuple[str, Any]) -> Any:
    kind, content = offer
    if kind == "iterator":
        return (item for chunk in iter(lambda: link.ask(content, _next_items), []) for item in chunk)
    return _Result(link, content) if kind == "object" else content


def _next_items(_: Link, items: Iterator[Any]) -> list[Any]:
    first = list(itertools.islice(items, 1))
    return first if first and hasattr(first[0], "height") else first + list(itertools.islice(items, _CHUNK))


def _apply(link: Link, value: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    return _offered(link, function(value, *arguments))


class _Result:
    """Stands in for a lazy result, such as `Entries` or `Diff`. The other process lives as long as this does."""

    def __init__(self, link: Link, number: int) -> None:
        self._link, self._number = link, number

    def _there(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return _received(self._link, self._link.ask(self._number, _apply, function, *arguments))

    def __getattr__(self, name: str) -> Any:
        return self._there(getattr, name)

    def __call__(self, *arguments: Any) -> Any:
        return self._there(operator.call, *arguments)

    def __iter__(self) -> Any:
        return self._there(iter)

    def __bool__(self) -> bool:
        return bool(self._there(bool))

    def __enter__(self) -> "_Result":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
