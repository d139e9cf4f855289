"""The command line. Each command is a thin shell over one library function."""

import atexit
import gc
import importlib
import os
import signal
import sys
from types import FrameType
from typing import NoReturn

import click

from .. import __version__
from .._model.errors import SitemillError, StrictError
from .._model.text import redact
from .terminal import say

# A command's module is imported only when it is run or described.
COMMANDS = {
    "build": "writing",
    "split": "writing",
    "merge": "writing",
    "index": "writing",
    "list": "reading",
    "diff": "reading",
    "check": "check",
    "rules": "check",
    "crawl": "crawl",
    "robots": "robots",
    "serve": "serve",
    "submit": "submit",
    "ui": "ui",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}"), f"{cmd_name}_command"
        )
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # As after "| head". Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except KeyboardInterrupt:
            say("Interrupted.")
            ctx.exit(130)
        except (SitemillError, OSError) as error:
            where = f": {error.filename}" if isinstance(error, OSError) and error.filename else ""
            say(redact(f"Error: {getattr(error, 'strerror', None) or error}{where}"))
            ctx.exit(1 if isinstance(error, StrictError) else 2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="sitemill", message="%(prog)s %(version)s")
def cli() -> None:
    """Build, read, split, merge, check, publish, serve and submit sitemaps."""


def _as_interrupt(number: int, frame: FrameType | None) -> None:
    """Through the handler of Ctrl-C, which an event loop replaces with one that stops between requests."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(number, frame)


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, _as_interrupt)  # So that staged files are cleaned up.
    # Batches already run side by side, and with a pool of its own Polars would pass each small step between threads.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    # Its allocator is to reuse memory across threads, as fresh pages cost more than the work done on them.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")
    gc.set_threshold(100_000)  # Most objects come from imports, and are never garbage.
    atexit.register(gc.freeze)
    cli.main(prog_name="sitemill", windows_expand_args=False)
