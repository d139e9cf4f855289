"""The commands that only read: list and diff."""

import contextlib
import itertools
import sys
import tempfile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from .._model.errors import OptionError
from .._model.options import Sources
from .._model.report import Report
from .._model.text import counted, printable
from .flags import given, job_command
from .terminal import progress_bar, say

if TYPE_CHECKING:
    import polars as pl

    from .._jobs.diff import Diff
    from .._jobs.read import Entries

_LIST_FORMATS = ("text", "csv", "jsonl", "parquet")
_SHOWN_CHANGES = 10


def _write_lines(entries: "Entries", kind: str, children: bool, file: IO[bytes]) -> None:
    from .._formats import tables
    from .._rows.batch import optional

    def lines(rows: "pl.DataFrame") -> bytes:
        if kind == "csv":
            return tables.csv_lines(rows.select(optional(rows, name) for name in tables.SCHEMA), header=False)
        return tables.json_lines(rows) if kind == "jsonl" else tables.text_lines(rows["loc"])

    pieces = entries.rendered(
        lambda batch, sources: lines(batch.rows if kind == "text" else tables.nested(batch, sources)), kind == "text"
    )
    with contextlib.closing(pieces):
        first = next(pieces, b"")  # An input that cannot be read gets no header.
        header = ",".join(tables.SCHEMA).encode() + b"\n" if kind == "csv" else b""
        file.writelines(itertools.chain([header, first], pieces))
    if children:
        file.write(lines(entries.child_frame()))


def _write_parquet(entries: "Entries", children: bool, file: IO[bytes], spill_dir: str | None) -> None:
    """Polars cannot append to a Parquet file, so the frames wait on disk."""
    import polars as pl

    from .._formats.tables import SCHEMA

    with tempfile.TemporaryDirectory(prefix="sitemill-", dir=spill_dir) as folder:
        parts: list[Path] = []

        def keep(frame: pl.DataFrame) -> None:
            parts.append(Path(folder, str(len(parts))))
            frame.write_parquet(parts[-1], compression="uncompressed", statistics=False)

        for frame in entries.frames():
            keep(frame)
        keep(entries.child_frame() if children else pl.DataFrame(schema=SCHEMA))
        pl.scan_parquet(parts, glob=False).sink_parquet(file)


def _tell(report: Report, totals: str) -> None:
    if report.findings:
        from .summary import findings_lines

        say(*findings_lines(report))
    say(*report.notes, *filter(None, [totals, "" if report.complete else "The input is incomplete."]))


@job_command("list", "read")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--format", "kind", type=click.Choice(_LIST_FORMATS), help="What to write. Default: as --out ends, or else text."
)
@click.option("--out", metavar="FILE", type=click.Path(path_type=Path), help="Write here, not to standard output.")
@click.option("--no-follow", is_flag=True, help="List an index's children, and do not read them.")
def list_command(sources: tuple[str, ...], kind: str | None, out: Path | None, no_follow: bool, **options: Any) -> None:
    """Print the entries of any sitemap, as they were written.

    A SOURCE is a file, a glob, a folder, a sitemap's or a site's URL, or "-". Exits 1 if it is incomplete.
    """
    from .._io.folder import replace_file
    from .._jobs.read import read

    kind = kind or next((each for each in _LIST_FORMATS if out and out.suffix.lower() == f".{each}"), "text")
    on_screen = not out and sys.stdout.isatty()
    if kind == "parquet" and on_screen:
        raise OptionError("Parquet is not text: give --out FILE.parquet")
    with (
        contextlib.nullcontext() if on_screen else progress_bar() as progress,
        replace_file(out, public=False) if out else contextlib.nullcontext(sys.stdout.buffer) as file,
    ):
        entries = read(Sources(sources), follow=not no_follow, progress=progress, **given(options))
        if kind == "parquet":
            _write_parquet(entries, no_follow, file, options["spill_dir"])
        else:
            _write_lines(entries, kind, no_follow, file)
        file.flush()
    report = entries.report
    totals = [counted(report.written, "URL")]
    if no_follow and (children := entries.child_frame().height):
        totals = [*(totals if report.read else []), counted(children, "sitemap")]
    skipped = f", {report.skipped:,} skipped" if report.skipped else ""
    _tell(report, f"{' and '.join(totals)} listed{skipped}.")
    sys.exit(0 if report.complete else 1)


def _change_lines(changes: "Diff") -> list[str]:
    counts = changes.report.changes or {}
    shown: dict[str, list[str]] = {change: [] for change in counts}
    for rows in changes.frames():
        for change, locs in shown.items():
            locs += rows.filter(change=change)["loc"].head(_SHOWN_CHANGES - len(locs)).to_list()
    lines = []
    for change, locs in shown.items():
        lines += [f"{change:<8} {printable(loc)}" for loc in locs]
        if more := counts[change] - len(locs):
            lines.append(f"{change:<8} {more:,} more; --format jsonl gives them all")
    return lines


@job_command("diff")
@click.argument("old")
@click.argument("new")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["summary", "jsonl"]),
    default="summary",
    help="The counts and first changes, or every change. Default: summary.",
)
def diff_command(old: str, new: str, kind: str, **options: Any) -> None:
    """Show the URLs added, changed and removed between two sitemaps.

    OLD and NEW are files, folders or sites. Exits 1 if they differ.
    """
    from .._formats.tables import json_lines
    from .._jobs.diff import diff

    with progress_bar() as progress:
        changes = diff(old, new, progress=progress, **given(options))
    with changes:
        counts = {**(changes.report.changes or {}), "unchanged": changes.unchanged}
        totals = ", ".join(f"{count:,} {change}" for change, count in counts.items()) + "."
        if kind == "jsonl":
            sys.stdout.buffer.writelines(map(json_lines, changes.frames()))
        else:
            sys.stdout.buffer.write("".join(f"{line}\n" for line in (*_change_lines(changes), totals)).encode())
        sys.stdout.buffer.flush()
        _tell(changes.report, totals if kind == "jsonl" else "")
    sys.exit(1 if changes else 0)
