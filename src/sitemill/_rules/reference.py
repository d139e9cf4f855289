"""The rules in words: one for the terminal, and all for the documentation."""

import textwrap

from . import FAMILIES
from .rule import OUTCOMES, Rule

_INTRODUCTION = """\
# Rules

`sitemill check` reports these rules, and `build`, `split` and `merge` use the same names for what they skip or repair.
`sitemill rules NAME` explains one. `python docs/generate.py` writes this page.

| Severity | Meaning |
|---|---|
| error | A search engine or the XSD rejects it, or the sitemap says something untrue. `check` exits 1 |
| warning | Allowed, but probably a mistake |
| info | For your information |

Examples are file contents, in a shorthand:

| Shorthand | Meaning |
|---|---|
| Bare `<url>` or `<sitemap>` entries | The same inside a `urlset` or `sitemapindex` |
| `--- name` | Another file, or another address on the site, starts here |
| A line that ends in ` x 10` | Ten such lines, in which `{n}` counts |
| `{10 x text}` | The text ten times |
| `{today}` | Today's date |
| `gzip ` in front | The rest is compressed |
| `HTTP 404` in front | The server's status; headers follow, then a blank line and the body |
"""


def _facts(rule: Rule) -> str:
    return f"Severity: {rule.severity}." + (
        f" When writing: {OUTCOMES[rule.outcome]}." if rule.outcome != "keep" else ""
    )


def explanation(rule: Rule) -> str:
    bad, good = (textwrap.indent(example, "    ") for example in (rule.bad, rule.good))
    return (
        f"{rule.name}: {rule.reason}\n{_facts(rule)}\nFix: {rule.fix}\n\n"
        f'Bad, with "sitemill {rule.command}":\n{bad}\n\nGood:\n{good}'
    )


def _markdown(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace("*", "\\*")


def page() -> str:
    parts = [_INTRODUCTION]
    for title, rules in FAMILIES.items():
        parts.append(f"## {title}\n")
        parts += [
            f"### {rule.name}\n\n{_markdown(rule.reason)} {_markdown(rule.fix)}\n\n{_facts(rule)}\n\n"
            f"Bad, with `sitemill {rule.command}`:\n\n```text\n{rule.bad}\n```\n\nGood:\n\n```text\n{rule.good}\n```\n"
            for rule in rules
        ]
    return "\n".join(parts)
