"""The rule record."""

from typing import Literal, NamedTuple

from .._model.report import Severity

Outcome = Literal["skip", "exclude", "drop", "repair", "normalise", "keep"]

OUTCOMES: dict[Outcome, str] = {
    "skip": "skipped",
    "exclude": "left out",
    "drop": "value dropped",
    "repair": "repaired",
    "normalise": "repaired without a finding",
    "keep": "kept as it is",
}


class Rule(NamedTuple):
    """Examples are file contents, in a shorthand that the rule reference explains and a test expands."""

    name: str
    severity: Severity
    outcome: Outcome  # What the jobs that write do about it. "skip" and "drop" make a row a bad one.
    reason: str
    fix: str
    bad: str
    good: str
    command: str = "check"  # The command that shows it on the examples.


def entry(loc: str = "https://example.com/a", more: str = "") -> str:
    return f"<url><loc>{loc}</loc>{more}</url>"


def child(name: str, more: str = "") -> str:
    return f"<sitemap><loc>https://example.com/{name}</loc>{more}</sitemap>"
