"""A check's report as one HTML page that needs no other file."""

import base64
import hashlib
import html
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .._model.limits import MAX_BYTES, MAX_URLS
from .._model.report import SEVERITIES, Finding, Report, Sample, SitemapFile
from .._model.text import byte_size, counted, printable
from .._rules import RULES

STATIC = Path(__file__).with_name("static")
_FILES_IN_VIEW = 12
_MOST_FILES = 1_000
_MOST_SECTIONS = 10
_MOST_MONTHS = 72
_SEVERITY_NOUNS = {"error": "error", "warning": "warning", "info": "note"}


class _Markup(str):
    """HTML. Any other value is text, and is escaped on its way into the page."""

    __slots__ = ()


def _markup(content: object) -> str:
    if isinstance(content, _Markup):
        return content
    if isinstance(content, Iterable) and not isinstance(content, str):
        return "".join(map(_markup, content))
    return "" if content is None else html.escape(printable(str(content)))


def _tag(selector: str, *content: object, **attributes: object) -> _Markup:
    name, *classes = selector.split(".")
    named = {"class": " ".join(classes) or None, **attributes}
    pairs = "".join(f' {key.replace("_", "-")}="{_markup(value)}"' for key, value in named.items() if value is not None)
    return _Markup(f"<{name}{pairs}>" + ("" if name in ("input", "meta") else f"{_markup(content)}</{name}>"))


def html_report(report: Report) -> str:
    style = "".join((STATIC / name).read_text("utf-8") for name in ("theme.css", "report.css"))
    script = (STATIC / "report.js").read_text("utf-8")
    policy = f"default-src 'none'; base-uri 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    files = [*report.indexes, *report.files]
    subject = _subject(report.to_submit)
    head = (
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=policy),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", "Sitemap check", subject and f": {subject}"),
        _tag("style", _Markup(style)),
    )
    main = _tag(
        "main",
        _tag(
            "header", _tag("h1", _verdict(report)), _tag("p.muted.wrap", "Sitemap check", subject and f" of {subject}")
        ),
        _totals(report),
        _notes(report),
        _findings(report) if report.findings else None,
        _live(report.live) if report.live else None,
        _files(report) if files else None,
        _tag("div.charts", _sections(report.sections or {}), _months(report.months or {})),
        aria_label="Report",
    )
    page = _tag("html", _tag("head", head), _tag("body", main, _tag("script", _Markup(script))), lang="en")
    return f"<!doctype html>\n{page}\n"


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _subject(files: list[SitemapFile]) -> str | None:
    more = f" and {len(files) - 1:,} more" if files[1:] else ""
    return (files[0].url or files[0].name) + more if files else None


def _with_flags_as_code(text: str) -> list[str]:
    pieces = re.split(r"(?<!\S)(--[a-z-]+)", text)
    return [_tag("code.flag", piece) if number % 2 else piece for number, piece in enumerate(pieces)]


def _verdict(report: Report) -> str:
    if errors := report.total("error"):
        return f"{counted(errors, 'error')} to fix"
    if warnings := report.total("warning"):
        return f"No errors, {counted(warnings, 'warning')}"
    return "No problems found" if report.complete else "No problems in the part that was read"


def _tile(label: str, number: int, tone: str = "plain") -> _Markup:
    return _tag(f"div.{tone if number else 'plain'}", _tag("dt", label), _tag("dd", f"{number:,}"))


def _totals(report: Report) -> _Markup:
    found = (_tile(f"{_SEVERITY_NOUNS[each].title()}s", report.total(each), each) for each in SEVERITIES)
    return _tag("dl.totals", _tile("URLs", report.read), _tile("Files", len(report.indexes + report.files)), found)


def _notes(report: Report) -> list[_Markup]:
    gap = [] if report.complete else ["Part of the input could not be read, so there may be more to find."]
    return [_tag("p.notice.warning", note) for note in gap + report.notes]


def _card(title: str, *content: object) -> _Markup:
    return _tag("section.card", _tag("h2", title), content)


def _findings(report: Report) -> _Markup:
    choices = {"": "All"} | {each: f"{_SEVERITY_NOUNS[each].title()}s" for each in SEVERITIES if report.total(each)}
    radios = (
        _tag("label", _tag("input", type="radio", name="severity", value=value, checked=None if value else ""), label)
        for value, label in choices.items()
    )
    filters = _tag(
        "div.filters",
        _tag("div.segments", radios, role="radiogroup", aria_label="Severity"),
        _tag("input", type="search", id="search", placeholder="Rule, file or address", aria_label="Filter findings"),
    )
    listed = (_finding(finding, opened=number < 3) for number, finding in enumerate(report.findings))
    return _card("Findings", filters, listed, _tag("p.muted", id="no-match", role="status"))


def _finding(finding: Finding, opened: bool) -> _Markup:
    rule = RULES[finding.rule]
    summary = _tag(
        "summary",
        _tag(f"span.badge.{finding.severity}", _SEVERITY_NOUNS[finding.severity].title()),
        _tag("span.reason", rule.reason, " ", _tag("code.muted", rule.name)),
        _tag("span.count", f"{finding.count:,}"),
    )
    unshown = finding.count - len(finding.samples)
    return _tag(
        "details.finding",
        summary,
        _tag("p", _tag("strong", "Fix: "), _with_flags_as_code(rule.fix)),
        _tag(
            "ul.samples", map(_sample, finding.samples), _tag("li.muted", f"and {unshown:,} more") if unshown else None
        ),
        data_severity=finding.severity,
        open="" if opened else None,
    )


def _sample(sample: Sample) -> _Markup:
    place = sample.source + (f", line {sample.line:,}" if sample.line else "")
    return _tag("li", _tag("code.wrap", sample.value), " ", _tag("span.muted.wrap", place))


def _live(live: Mapping[str, Any]) -> _Markup:
    tiles = _tag(
        "dl.totals",
        _tile("Fetched", live["checked"]),
        _tile("Failed", live["failed"], "error"),
        _tile("Unknown", live["unknown"], "warning"),
    )
    if live.get("error_rate") is None:
        return _card("Live pages", tiles)
    low, high = live["interval"]
    margin = f", and likely between {low:.1%} and {high:.1%}" if low != high else ""
    return _card("Live pages", tiles, _tag("p", f"The share of pages that fail is {live['error_rate']:.1%}{margin}."))


def _bar(value: int, most: int) -> _Markup:
    fill = _tag("rect", width=f"{min(100, max(1, 100 * value / most)) if value else 0:.1f}%", height="100%")
    return _tag("svg.bar.over" if value > most else "svg.bar", fill, aria_hidden="true")


def _against(value: int, limit: int, shown: str) -> _Markup:
    over = _tag("span.badge.error", "Over the limit") if value > limit else None
    return _tag("td.measure", shown, " ", over, _bar(value, limit))


def _file_table(files: list[tuple[SitemapFile, bool]]) -> _Markup:
    rows = (
        _tag(
            "tr",
            _tag("th.wrap", file.name, " ", _tag("span.badge.info", "Index") if is_index else None, scope="row"),
            _against(file.urls, MAX_URLS, f"{file.urls:,}"),
            _against(file.bytes, MAX_BYTES, byte_size(file.bytes)),
            _tag("td.date", (file.lastmod or "None")[:10]),
        )
        for file, is_index in files
    )
    titles = (_tag("th", title, scope="col") for title in ("File", "Entries", "Size", "Newest"))
    return _tag("table.files", _tag("thead", _tag("tr", titles)), _tag("tbody", rows))


def _files(report: Report) -> _Markup:
    files = [(file, True) for file in report.indexes] + [(file, False) for file in report.files]
    files.sort(key=lambda each: each[0].urls <= MAX_URLS and each[0].bytes <= MAX_BYTES)  # Those over a limit first.
    folded, unlisted = files[_FILES_IN_VIEW:_MOST_FILES], len(files[_MOST_FILES:])
    rest = _tag(
        "details",
        _tag("summary", counted(len(folded) + unlisted, "more file")),
        _file_table(folded),
        _tag("p.muted", f"The JSON report lists the other {unlisted:,}.") if unlisted else None,
    )
    limits = _tag("p.muted", f"A file may hold {MAX_URLS:,} entries and {byte_size(MAX_BYTES)} unpacked.")
    return _card("Files", limits, _file_table(files[:_FILES_IN_VIEW]), rest if folded else None)


def _sections(sections: Mapping[str, int]) -> _Markup | None:
    if not sections:
        return None
    ranked = sorted(sections.items(), key=lambda item: -item[1])
    shown, others = ranked[:_MOST_SECTIONS], ranked[_MOST_SECTIONS:]
    if others:
        shown.append(("All others", sum(urls for _, urls in others)))
    most = max(urls for _, urls in shown)
    rows = (
        _tag("tr", _tag("th.wrap", name or "/", scope="row"), _tag("td", _bar(urls, most)), _tag("td", f"{urls:,}"))
        for name, urls in shown
    )
    return _card("URLs per section", _tag("table.ranking", _tag("tbody", rows)))


def _histogram(months: Mapping[str, int]) -> dict[str, int]:
    """Every month up to the newest, empty ones too, after one column for all that is earlier."""
    numbered = {int(month[:4]) * 12 + int(month[5:7]) - 1: urls for month, urls in months.items()}
    first = max(min(numbered), max(numbered) - _MOST_MONTHS + 1)
    columns = {f"{n // 12:04}-{n % 12 + 1:02}": numbered.get(n, 0) for n in range(first, max(numbered) + 1)}
    earlier = sum(urls for number, urls in numbered.items() if number < first)
    return ({f"Before {min(columns)}": earlier} if earlier else {}) | columns


def _months(months: Mapping[str, int]) -> _Markup | None:
    if not months:
        return None
    columns = _histogram(months)
    labels, peak = list(columns), max(columns, key=columns.__getitem__)
    said = {label: f"{label}: {counted(urls, 'URL')}" for label, urls in columns.items()}
    heights = {label: max(1, round(100 * urls / columns[peak])) if urls else 0 for label, urls in columns.items()}
    bars = (
        _tag("rect", _tag("title", said[label]), x=10 * place + 1, y=100 - height, width=8, height=height)
        for place, (label, height) in enumerate(heights.items())
    )
    chart = _tag(
        "svg.histogram",
        bars,
        viewBox=f"0 0 {10 * len(columns)} 100",
        preserveAspectRatio="none",
        role="img",
        aria_label="; ".join(said.values()),
    )
    axis = _tag("div.axis.muted", (_tag("span", label) for label in dict.fromkeys([labels[0], labels[-1]])))
    caption = f"{counted(sum(months.values()), 'dated URL')}, with a peak of {columns[peak]:,} ({peak.lower()})."
    return _card("URLs by month of last change", chart, axis, _tag("p.muted", caption))
