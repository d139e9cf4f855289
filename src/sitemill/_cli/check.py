"""The commands about rules: check and rules."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from .._model.options import Sources
from .._model.report import SEVERITIES, Report
from .._model.text import printable
from .._rules import FAMILIES, find_rule
from .._rules.reference import explanation
from .check_output import annotation_lines, totals_lines
from .flags import given, job_command
from .summary import findings_lines
from .terminal import progress_bar, say

_FORMATS = ("text", "json", "github", "html")


def _rendered(report: Report, kind: str) -> str:
    if kind == "json":
        return json.dumps(report.as_dict(), indent=2) + "\n"
    if kind == "html":
        from .._web.report import html_report

        return html_report(report)
    lines = annotation_lines(report) if kind == "github" else map(printable, findings_lines(report))
    return "".join(f"{line}\n" for line in lines)


@job_command("check")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--format", "kind", type=click.Choice(_FORMATS), help="What to write. Default: as --out ends, or else text."
)
@click.option("--out", metavar="FILE", type=click.Path(path_type=Path), help="Write here, not to standard output.")
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"]),
    default="error",
    help="The mildest finding that makes it exit 1. Default: error.",
)
@click.option("--crawl", "compare", is_flag=True, help="Crawl the site too, and compare it with the sitemap.")
def check_command(
    targets: tuple[str, ...], kind: str | None, out: Path | None, fail_on: str, compare: bool, **options: Any
) -> None:
    """Find what search engines would reject or distrust.

    A TARGET is a file, a glob, a folder, a sitemap's or a site's URL, or "-". Exits 1 if it finds errors.
    """
    from .._io.folder import replace_file
    from .._jobs.check import check

    with progress_bar() as progress:
        report = check(Sources(targets), crawl=compare, progress=progress, **given(options))
    kind = kind or next((each for each in _FORMATS if out and out.suffix.lower() == f".{each}"), "text")
    data = _rendered(report, kind).encode(errors="replace")
    if out:
        with replace_file(out, public=False) as file:
            file.write(data)
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    say(*totals_lines(report))
    failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    sys.exit(1 if any(map(report.total, failing)) else 0)


@click.command("rules")
@click.argument("name", required=False)
def rules_command(name: str | None) -> None:
    """List the rules, or explain one."""
    if name:
        click.echo(explanation(find_rule(name)))
        return
    for title, rules in FAMILIES.items():
        click.echo(title)
        for rule in rules:
            click.echo(f"  {rule.name:<25} {rule.severity:<8} {rule.reason}")
