"""The crawl command."""

import sys
from typing import Any

import click

from .flags import given, job_command
from .terminal import progress_bar, say


@job_command("crawl")
@click.argument("url")
def crawl_command(url: str, **options: Any) -> None:
    """Follow a site's links and print its indexable pages as JSON lines.

    Exits with 1 if a limit or an outage cut the crawl short.

    \b
      sitemill crawl https://example.com --exclude "/search*" > pages.jsonl
    """
    from .._jobs.crawl import crawl
    from .summary import findings_lines

    with progress_bar() as progress:
        pages = crawl(url, progress=progress, **given(options))
        sys.stdout.buffer.writelines(pages.json_lines())
        sys.stdout.buffer.flush()
    report = pages.report
    say(*findings_lines(report), *report.notes)
    say(f"{report.read:,} found: {report.written:,} indexable, {report.skipped:,} left out")
    sys.exit(0 if report.complete else 1)
