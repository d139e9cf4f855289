"""The page's modes. Each calls one library function and describes what came of it."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from .._formats.tables import csv_lines
from .._jobs.check import check
from .._jobs.diff import diff
from .._jobs.repack import merge, split
from .._model.options import Options, Progress, Sources
from .._model.report import Report
from .._model.text import redact
from .._rules import RULES
from .._rules.rule import OUTCOMES
from .inputs import Inputs, offer
from .names import merged_name
from .order import Order
from .report import html_report
from .workshop import FILES

_ROWS_SHOWN = 200
_REJECTS = "rejects.csv"


def carry_out(order: Order, folder: Path, progress: Progress) -> dict[str, Any]:
    with ExitStack() as open_files:
        sides = [Inputs(side, open_files) for side in order.sides]
        to_fetch = [child for side in sides for child in side.to_fetch]
        question = {"children": offer(to_fetch)} if to_fetch and not order.fetch else {}
        works_offline = order.mode == "check" and not order.options.keys() & {"live", "sample"}
        if order.mode == "inspect" or (question and not works_offline):
            return question
        options = order.options | {"progress": progress, "spill_dir": folder}
        if order.mode == "check" and order.fetch:
            options["fetch_children"] = True
        mode = {"split": _split, "merge": _merge, "check": _check, "diff": _diff}[order.mode]
        return question | {"result": mode([side.sources for side in sides], folder, options)}


def _split(sides: list[Sources], folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    return _written(split(sides[0], folder / FILES, rejects=folder / _REJECTS, **options), folder)


def _merge(sides: list[Sources], folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    out = folder / FILES / merged_name(Options(options))
    out.parent.mkdir()
    return _written(merge(sides[0], out, rejects=folder / _REJECTS, **options), folder)


def _check(sides: list[Sources], folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    report = check(sides[0], **options)
    (folder / "report.html").write_bytes(html_report(report).encode())
    return {"errors": report.total("error"), "warnings": report.total("warning")}


def _diff(sides: list[Sources], folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    shown: dict[str, list[str]] = {"added": [], "removed": [], "changed": []}
    with diff(*sides, **options) as found, (folder / "changes.csv").open("wb") as file:
        file.write(b"change,loc\n")
        for frame in found.frames():
            file.write(csv_lines(frame, header=False))
            for change, locs in shown.items():
                locs += map(redact, frame.filter(change=change)["loc"].head(_ROWS_SHOWN - len(locs)))
        counts = {change: getattr(found, change) for change in (*shown, "unchanged")}
        return _described(found.report) | {"counts": counts, "shown": shown}


def refusal(report: Report, folder: Path) -> dict[str, Any]:
    """What a refused job found. It wrote no files."""
    return _written(report, folder) | {"files": [], "indexes": []}


def _written(report: Report, folder: Path) -> dict[str, Any]:
    rejects = _rejects(folder) if (folder / _REJECTS).exists() else {}
    named = {row["reason"] for rows in rejects.values() for row in rows}
    return _described(report, named) | {"rejects": rejects, "to_submit": report.to_submit}


def _described(report: Report, more_rules: set[str] | None = None) -> dict[str, Any]:
    names = {finding.rule for finding in report.findings} | (more_rules or set())
    rules = {
        name: {"reason": rule.reason, "fix": rule.fix, "outcome": OUTCOMES[rule.outcome]}
        for name, rule in RULES.items()
        if name in names
    }
    return report.as_dict() | {"rules": rules}


def _rejects(folder: Path) -> dict[str, list[dict[str, Any]]]:
    """Part the rejected rows into two files to download, and give the first rows of each."""
    rows = pl.scan_csv(folder / _REJECTS, infer_schema=False, glob=False)
    is_duplicate = pl.col("outcome") == "duplicate"
    shown = {}
    for name, wanted in {"skipped": ~is_duplicate, "duplicates": is_duplicate}.items():
        path = folder / f"{name}.csv"
        rows.filter(wanted).sink_csv(path)
        shown[name] = pl.scan_csv(path, infer_schema=False, glob=False).head(_ROWS_SHOWN).collect().to_dicts()
    return shown
