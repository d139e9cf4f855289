"""Counts and first samples per rule, gathered from any thread. The result does not depend on the order of arrival."""

import threading
from collections import Counter
from collections.abc import Iterable

import polars as pl

from .._model.report import SEVERITIES, Finding, Sample, Severity
from .._model.text import redact
from .._rules import RULES

_LONGEST_SAMPLE = 300


class Findings:
    def __init__(self, samples: int = 5, ignored: Iterable[str] = (), excluding: bool = False) -> None:
        """A job that is `excluding` unfit pages has dealt with them, so they are no fault of its result."""
        self._excluding = excluding
        self.sources: list[str] = []
        self.counts: Counter[str] = Counter()
        self._ignored = frozenset(ignored)
        self._most = samples
        self._samples: dict[str, list[tuple[int, int, str]]] = {}
        self._lock = threading.Lock()

    def source(self, name: str) -> int:
        """Number an input. Rows carry the number, and inputs are numbered in reading order."""
        with self._lock:
            self.sources.append(redact(name))
            return len(self.sources) - 1

    def wants(self, rule: str) -> bool:
        return rule not in self._ignored

    def add(self, rule: str, source: int | None, line: int | None, value: str) -> None:
        self._record(rule, 1, [(-1 if source is None else source, line or 0, value)])

    def add_rows(self, rule: str, rows: pl.DataFrame, value: pl.Series | str = "loc") -> None:
        """One finding for each row, shown by a column or by the given values."""
        if rows.height and self.wants(rule):
            shown = (rows[value] if isinstance(value, str) else value).alias("value")
            found = pl.DataFrame([rows["source"], rows["line"], shown.fill_null("")])
            first = found.bottom_k(self._most, by=found.columns) if found.height > self._most else found
            self._record(rule, rows.height, first.rows())

    def _record(self, rule: str, count: int, samples: list[tuple[int, int, str]]) -> None:
        if self.wants(RULES[rule].name):
            with self._lock:
                self.counts[rule] += count
                self._samples[rule] = sorted(self._samples.get(rule, []) + samples)[: self._most]

    def listed(self) -> list[Finding]:
        found = [
            Finding(rule, self._severity(rule), count, [self._sample(*sample) for sample in self._samples[rule]])
            for rule, count in self.counts.items()
        ]
        return sorted(found, key=lambda finding: (SEVERITIES.index(finding.severity), -finding.count, finding.rule))

    def _severity(self, rule: str) -> Severity:
        return "info" if self._excluding and RULES[rule].outcome == "exclude" else RULES[rule].severity

    def _sample(self, source: int, line: int, value: str) -> Sample:
        value = redact(value[: 20 * _LONGEST_SAMPLE])
        shown = value if len(value) <= _LONGEST_SAMPLE else value[:_LONGEST_SAMPLE] + "..."
        return Sample(self.sources[source] if source >= 0 else "", line or None, shown)
