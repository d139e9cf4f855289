"""Runs one job of the page, in a process of its own, and tells the server about it on standard output."""

import os
import sys
import time
from pathlib import Path

import orjson

from .._model.errors import RefusedError, SitemillError
from .._model.text import redact
from .modes import carry_out, refusal
from .order import Order
from .workshop import UPLOADS

_SECONDS_BETWEEN_EVENTS = 0.1


def _send(line: bytes) -> None:
    os.write(sys.stdout.fileno(), line + b"\n")


def main() -> None:
    if not (line := sys.stdin.buffer.readline()):
        return
    folder, order = Path(orjson.loads(line)), Order.parse(sys.stdin.buffer.readline())
    os.chdir(folder / UPLOADS)  # So that reports name each upload as the user knows it.
    last = 0.0

    def progress(stage: str, done: int, total: int | None) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_EVENTS:
            last = time.monotonic()
            _send(orjson.dumps({"progress": {"stage": stage, "done": done, "total": total}}))

    try:
        outcome = carry_out(order, folder, progress)
    except (SitemillError, OSError) as error:
        outcome = {"error": redact(str(getattr(error, "strerror", None) or error))}
        if isinstance(error, RefusedError) and error.report and order.mode != "diff":
            outcome["result"] = refusal(error.report, folder)
    (folder / "outcome.json").write_bytes(orjson.dumps(outcome | {"id": folder.name}))
    _send(b"result" if "result" in outcome else b"no result")


if __name__ == "__main__":
    main()
