"""What the jobs that write have in common."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

from .._model.errors import OptionError, PublishError, RefusedError
from .._model.options import Options, Sources, flag
from .._rows.run import Run
from .._sources.reader import inputs_of
from .read import save_report


@contextlib.contextmanager
def writing_run(options: Options, *files: Any) -> Iterator[Run]:
    """`files` are the job's sources and output, which no side file may replace."""
    _refuse_to_overwrite(options, inputs_of(Sources(files)))
    try:
        with Run(options) as run:
            yield run
    except RefusedError as error:
        if error.report:
            save_report(error.report, options)
        raise
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        where = f": {error.filename}" if error.filename else ""
        raise PublishError(f"{error.strerror or error}{where}") from error


def _refuse_to_overwrite(options: Options, sources: list[Any]) -> None:
    taken = {
        os.path.realpath(each): "an input or the output" for each in sources if isinstance(each, str | os.PathLike)
    }
    for name in ("robots", "changes", "rejects", "report"):
        if path := getattr(options, name):
            if os.path.isdir(path):
                raise OptionError(f"{flag(name)} takes a file, and {path} is a folder")
            if path.lower().endswith((".xml", ".gz")) or re.fullmatch(r"sitemap(?:-.*)?\.txt", os.path.basename(path)):
                raise OptionError(f"{flag(name)} does not write a sitemap, so {path} is no name for it")
            if (other := taken.setdefault(os.path.realpath(path), flag(name))) != flag(name):
                raise OptionError(f"{flag(name)} would overwrite {path}, which is {other}")
