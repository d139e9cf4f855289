"""A report as lines for a person: what was found, what was done, and what to do next."""

from collections import Counter

from .._model.report import Finding, Report, Sample, SitemapFile
from .._model.text import byte_size, counted
from .._rules import RULES
from .._rules.rule import OUTCOMES

_SAMPLES = 3
_FILES = 10


def _place(sample: Sample) -> str:
    return f"{sample.source}:{sample.line}" if sample.line else sample.source


def _finding_lines(finding: Finding, with_outcome: bool) -> list[str]:
    rule = RULES[finding.rule]
    outcome = f", {OUTCOMES[rule.outcome]}" if with_outcome and rule.outcome in ("skip", "exclude", "drop") else ""
    lines = [f"{finding.severity} {finding.rule} ({finding.count:,}{outcome}): {rule.reason}"]
    lines += ["    " + "  ".join(filter(None, [_place(each), each.value])) for each in finding.samples[:_SAMPLES]]
    return lines if finding.severity == "info" else [*lines, f"    Fix: {rule.fix}"]


def findings_lines(report: Report, with_outcome: bool = False) -> list[str]:
    return [line for finding in report.findings for line in _finding_lines(finding, with_outcome)]


def totals_line(report: Report) -> str:
    written = "written" if report.published else "ready"
    parts = f"{report.written:,} {written}, {counted(report.duplicates, 'duplicate')}, {report.skipped:,} skipped"
    return f"{report.read:,} read: {parts}"


def _file_lines(report: Report) -> list[str]:
    files, hidden = report.files, len(report.files) - _FILES
    if hidden > 0:
        files = sorted(files, key=lambda file: file.status == "unchanged")[:_FILES]

    def cells(file: SitemapFile, noun: str) -> tuple[str, ...]:
        return file.name, counted(file.urls, noun), byte_size(file.bytes), file.status, file.url

    rows = [cells(file, "file") for file in report.indexes[:_FILES]] + [cells(file, "URL") for file in files]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        f"  {name:<{widths[0]}}  {count:>{widths[1]}}  {size:>{widths[2]}}  {status:<{widths[3]}}  {url}"
        for name, count, size, status, url in rows
    ]
    if hidden > 0:
        statuses = Counter(file.status for file in report.files)
        lines.append(f"  and {hidden:,} more; in all {', '.join(f'{n:,} {status}' for status, n in statuses.items())}")
    return lines


def _merge_lines(report: Report) -> list[str]:
    lines = []
    for each in [each for each in report.inputs or () if each["duplicates"]][:_FILES]:
        lines.append(f"{each['name']} itself has {counted(each['duplicates'], 'duplicate')}, a fault in its generator:")
        lines += [f"    {loc}" for loc in each["samples"][:_SAMPLES]]
    pairs = sorted(report.overlaps or (), key=lambda pair: -pair["urls"])
    lines += [f"{pair['a']} and {pair['b']} share {counted(pair['urls'], 'URL')}." for pair in pairs[:_FILES]]
    return lines + [f"{len(pairs) - _FILES:,} more pairs overlap; --report lists them."] * (len(pairs) > _FILES)


def summary_lines(report: Report, out: object) -> list[str]:
    """`out` is where the files went, or None for standard output."""
    lines = [*findings_lines(report, with_outcome=True), *_merge_lines(report), totals_line(report)]
    if report.changes and (report.changes["added"] != report.written or report.changes["removed"]):
        lines.append("Since the last build: " + ", ".join(f"{n:,} {change}" for change, n in report.changes.items()))
    if out is None:
        return lines + report.notes
    lines += [f"In {out}:" if report.published else f"Dry run, so nothing was written to {out}:", *_file_lines(report)]
    if report.retired:
        lines.append(f"No longer needed, and left empty for 30 days: {', '.join(report.retired[:_FILES])}")
    lines += report.notes
    statuses = {file.status for file in (*report.files, *report.indexes)}
    fresh = [file.url for file in report.to_submit if file.status == "new"]
    if report.published and fresh:
        lines.append(
            "Next: make each file answer at its address, submit this in Search Console, and add to robots.txt:"
        )
        lines += [f"  Sitemap: {url}" for url in fresh[:_FILES]]
    elif report.published and not report.retired and statuses == {"unchanged"}:
        lines.append("Nothing changed.")
    elif report.published:
        lines.append("Next: deploy the changed files. Engines find them through the address that you submitted.")
    return lines
