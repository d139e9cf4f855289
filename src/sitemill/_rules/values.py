"""Rules about dates, change frequency and priority."""

from .rule import Rule, child, entry


def _dated(lastmod: str, loc: str = "https://example.com/a") -> str:
    return entry(loc, f"<lastmod>{lastmod}</lastmod>")


def _indexed(lastmod: str) -> str:
    return f"{child('a.xml', f'<lastmod>{lastmod}</lastmod>')}\n--- a.xml\n{_GOOD}"


_GOOD = _dated("2026-03-01")

# fmt: off
RULES = (
    Rule("lastmod-invalid", "error", "drop", "The date is impossible, incomplete or in no known form.",
         "Write YYYY-MM-DD, or give --date-format. A spreadsheet shows 46106 for a date that is formatted as a number.",
         _dated("2026-02-30"), _GOOD),
    Rule("lastmod-ambiguous", "error", "drop", "The date could be day-first or month-first.",
         "Write YYYY-MM-DD, or give --date-format day-first or month-first.", _dated("03/04/2026"), _GOOD),
    Rule("lastmod-placeholder", "warning", "drop", "The date is a placeholder: year 0 or 1, or the Unix epoch.",
         "Leave lastmod out where it is not known.", _dated("1970-01-01T00:00:00Z"), _GOOD),
    Rule("lastmod-future", "warning", "drop", "The date is over 24 hours ahead.",
         "Give the time of the last real change.", _dated("2999-01-01"), _GOOD),
    Rule("lastmod-no-zone", "error", "repair", "The time has no zone, so only its date can be written.",
         "Add the offset, or name the zone with --timezone.", _dated("2026-03-01T10:20:30"),
         _dated("2026-03-01T10:20:30+01:00")),
    Rule("lastmod-format", "error", "normalise", "The date is not in a form that both W3C Datetime and the XSD allow.",
         "Write 2026-03-01 or 2026-03-01T10:20:30+01:00.", _dated("1 March 2026"), _GOOD),
    Rule("lastmod-all-alike", "warning", "keep", "Ten or more pages all have one date, which is likely the build time.",
         "Give each page the date of its last real change, or none.",
         _dated("2026-03-01", "https://example.com/{n}") + " x 10", _GOOD),
    Rule("index-lastmod-stale", "warning", "keep", "The index dates a file earlier than a page in it.",
         "Move the index's date whenever the file changes.", _indexed("2026-01-01"), _indexed("2026-03-01")),
    Rule("changefreq-invalid", "error", "drop", "The change frequency is not one of the seven words.",
         "Use always, hourly, daily, weekly, monthly, yearly or never.", entry(more="<changefreq>often</changefreq>"),
         entry(more="<changefreq>daily</changefreq>")),
    Rule("priority-invalid", "error", "drop", "The priority is not a number from 0.0 to 1.0.",
         "Correct it or leave it out.",
         entry(more="<priority>high</priority>"), entry(more="<priority>0.8</priority>")),
    Rule("value-format", "error", "normalise", "The value is understandable, but not spelled as the XSD demands.",
         "Mind the case, and write numbers with a decimal point.", entry(more="<priority>0,8</priority>"),
         entry(more="<priority>0.8</priority>")),
    Rule("value-padded", "warning", "normalise", "White space surrounds a value that the XSD compares exactly.",
         "Remove the white space.", entry(more="<changefreq> daily </changefreq>"),
         entry(more="<changefreq>daily</changefreq>")),
)
