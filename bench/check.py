"""Offline `check` with all its rules, against schema validation alone."""

import subprocess
from pathlib import Path

from harness import BASE, SHARED, SITEMILL, Case, made, main_csv


def cases(work: Path, scale: float):
    rows = int(2_000_000 * scale)
    build = [*SITEMILL, "build", main_csv(work, rows), "--base-url", BASE, "--out"]
    folder = made(work / f"checked-{rows}", lambda to: subprocess.run([*build, to], check=True, capture_output=True))
    xmllint = ["xmllint", "--noout", "--schema", SHARED / "schemas" / "sitemap.xsd", *folder.glob("sitemap-*.xml")]
    yield Case(f"Check {rows:,} URLs", [*SITEMILL, "check", folder], "xmllint --schema", xmllint, 1.5, most_mb=600)
