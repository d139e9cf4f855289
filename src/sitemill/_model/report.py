"""What a job found and did. Text, JSON and HTML all render these objects."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(order=True)
class Sample:
    source: str
    line: int | None
    value: str


@dataclass
class Finding:
    """Every place where one rule applied: how many, and the first few."""

    rule: str
    severity: Severity
    count: int
    samples: list[Sample]


@dataclass
class SitemapFile:
    name: str
    url: str
    urls: int
    bytes: int
    """Unpacked size."""
    lastmod: str | None = None
    status: Literal["new", "changed", "unchanged", "read"] = "new"


@dataclass
class Report:
    """`read` is always `written + duplicates + skipped`."""

    read: int = 0
    written: int = 0
    duplicates: int = 0
    skipped: int = 0
    files: list[SitemapFile] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    indexes: list[SitemapFile] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    published: bool = False
    complete: bool = True
    """False if an input could not be read to its end."""
    changes: dict[str, int] | None = None
    """URLs `added`, `changed` and `removed` since the previous set."""
    inputs: list[dict[str, Any]] | None = None
    """From `merge`: each input's `name`, rows `read` and `duplicates` within itself."""
    overlaps: list[dict[str, Any]] | None = None
    """From `merge`: the `urls` that inputs `a` and `b` share."""
    sections: dict[str, int] | None = None
    """From `check`: URLs per first path segment."""
    months: dict[str, int] | None = None
    """From `check`: URLs per month of `lastmod`."""
    live: dict[str, Any] | None = None
    """From `check --live`: pages `checked`, `failed` and `unknown`, and the `error_rate` with its `interval`."""

    def count(self, rule: str) -> int:
        return sum(finding.count for finding in self.findings if finding.rule == rule)

    def total(self, severity: Severity) -> int:
        return sum(finding.count for finding in self.findings if finding.severity == severity)

    @property
    def to_submit(self) -> list[SitemapFile]:
        """The files that search engines should be told about."""
        return self.indexes or self.files

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}
