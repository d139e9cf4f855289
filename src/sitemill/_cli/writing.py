"""The commands that write sitemaps: build, split, merge and index."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .._model.errors import OptionError, RefusedError
from .._model.options import Sources
from .._model.report import Report
from .flags import given, job_command
from .terminal import progress_bar, say


def _run(job: Callable[..., Report], source: Any, out: Any, shown: object, options: dict[str, Any]) -> None:
    from .summary import findings_lines, summary_lines, totals_line

    try:
        with progress_bar() as progress:
            report = job(source, out, progress=progress, **options)
    except RefusedError as error:
        if error.report and error.report.read:
            say(*findings_lines(error.report, with_outcome=True), totals_line(error.report), *error.report.notes)
        raise
    say(*summary_lines(report, shown))


def _file_or_stdout(out: str | None, options: dict[str, Any]) -> tuple[Any, Path | None]:
    if out and out != "-":
        return out, Path(out).parent
    if options.get("gzip") and sys.stdout.isatty():
        raise OptionError("gzip is not text: give --out FILE")
    return sys.stdout.buffer, None


@job_command("build")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--out", metavar="DIR", help="The folder, or a bucket such as s3://name/prefix.")
@click.option("--config", metavar="FILE", help="Default: sitemill.toml, or [tool.sitemill] in pyproject.toml.")
def build_command(sources: tuple[str, ...], out: str | None, config: str | None, **flags: Any) -> None:
    """Turn a site's pages into sitemaps and their index.

    A SOURCE is a file, a glob, a static site's folder, a URL, a database or "-".

    \b
    sitemill build pages.csv --base-url https://example.com --out public
    """
    from .._jobs.build import build
    from .._jobs.config import configured, find_config

    source, options = Sources(sources) or None, given(flags)
    if path := Path(config) if config else find_config():
        say(f"Using {path}.")
        source, out, options = configured(path, source, out, options)
    _run(build, source, out, out, options)


@job_command("split")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--out", metavar="DIR", required=True, help="The folder for the files and their index.")
def split_command(sources: tuple[str, ...], out: str, **flags: Any) -> None:
    """Cut any URLs or sitemaps into files within the limits, in input order.

    \b
    sitemill split big.xml --max-urls 25000 --out public
    """
    from .._jobs.repack import split

    _run(split, Sources(sources), out, out, given(flags))


@job_command("merge")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", help="The file to write. Default: standard output.")
def merge_command(sources: tuple[str, ...], out: str | None, **flags: Any) -> None:
    """Join any URLs or sitemaps into one sitemap with no duplicates.

    \b
    sitemill merge blog.xml shop.xml --out merged.xml
    """
    from .._jobs.repack import merge

    _run(merge, Sources(sources), *_file_or_stdout(out, flags), given(flags))


@job_command("index")
@click.argument("sitemaps", metavar="URL...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", help="The file to write. Default: standard output.")
def index_command(sitemaps: tuple[str, ...], out: str | None, **flags: Any) -> None:
    """Write an index over sitemaps that already exist.

    Give each one's URL, with a date as "URL | 2026-03-01", or a file of such lines. Nothing is fetched.
    """
    from .._jobs.index import index

    typed = [each for each in sitemaps if re.match(r"(?i)https?://|/", each) and not os.path.exists(each)]
    pages = [dict(zip(("loc", "lastmod"), re.split(r"\s*\|\s*|\t", each, maxsplit=1), strict=False)) for each in typed]
    sources = Sources([pages] * bool(pages) + [each for each in sitemaps if each not in typed])
    _run(index, sources, *_file_or_stdout(out, flags), given(flags))
