"""A check's report as GitHub's workflow commands, and its totals."""

from collections.abc import Iterator
from pathlib import PurePath

from .._model.report import Report
from .._model.text import counted, printable
from .._rules import RULES

_SHOWN = 5
_ANNOTATIONS = {"error": "error", "warning": "warning", "info": "notice"}


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def annotation_lines(report: Report) -> Iterator[str]:
    """GitHub shows only ten of a severity for a step, so every rule gets one before any gets a second."""
    for rank in range(_SHOWN):
        for finding in report.findings:
            if rank < len(finding.samples):
                rule, sample = RULES[finding.rule], finding.samples[rank]
                in_file = sample.source and "://" not in sample.source
                where = (
                    f"file={_property(PurePath(sample.source).as_posix())},line={sample.line or 1}," if in_file else ""
                )
                title = _property(f"{rule.name} ({rank + 1} of {finding.count})")
                value = sample.value if in_file else f"{sample.source}:{sample.line or 1} {sample.value}"
                message = _data(f"{rule.reason} {rule.fix}") + "%0A" + _data(value)
                yield f"::{_ANNOTATIONS[finding.severity]} {where}title={title}::{message}"


def totals_lines(report: Report) -> Iterator[str]:
    yield from report.notes
    if live := report.live:
        line = f"{counted(live['checked'], 'page')} fetched: {live['failed']:,} failed, {live['unknown']:,} unknown."
        if live["error_rate"] is not None and live["interval"][0] != live["interval"][1]:
            low, high = live["interval"]
            line += f" Of all pages, about {live['error_rate']:.1%} fail (95% interval: {low:.1%} to {high:.1%})."
        yield line
    if not report.complete:
        yield "Part of the input could not be read, so there may be more to find."
    files = counted(len(report.indexes) + len(report.files), "file")
    found = ", ".join(counted(report.total(severity), severity) for severity in ("error", "warning"))
    yield f"{counted(report.read, 'URL')} in {files} checked: {found}."
