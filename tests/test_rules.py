"""Every rule's bad example shows the rule, and its good example does not."""

import gzip
import json
import re
import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import BASE, NS, ROOT, run

from sitemill._model.extensions import EXTENSIONS
from sitemill._rules import RULES
from sitemill._rules.reference import page

DECLARED = "".join(f' xmlns:{extension.prefix}="{extension.namespace}"' for extension in EXTENSIONS[:3])


def expanded(text):
    text = text.replace("{today}", str(datetime.now(UTC).date()))
    text = re.sub(r"\{(\d+) x ([^{}]*)\}", lambda found: found[2] * int(found[1]), text)
    return re.sub(
        r"(?m)^(.*) x (\d+)$",
        lambda found: "\n".join(found[1].replace("{n}", str(n)) for n in range(int(found[2]))),
        text,
    )


def body(text):
    if text.startswith("gzip "):
        return gzip.compress(body(text.removeprefix("gzip ")))
    if entry := re.match("<(url|sitemap)>", text):
        root = {"url": "urlset", "sitemap": "sitemapindex"}[entry[1]]
        news = f' xmlns:news="{EXTENSIONS[3].namespace}"' if "<news:" in text else ""
        text = f'<{root} xmlns="{NS}"{DECLARED}{news}>\n{text}\n</{root}>\n'
    return text.encode()


def response(text):
    if not text.startswith("HTTP "):
        return body(text)
    head, _, rest = text.partition("\n\n")
    status, *headers = head.split("\n")
    return int(status[5:]), dict(header.split(": ") for header in headers), body(rest)


def findings(rule, example, folder, request):
    command, *flags = shlex.split(rule.command)
    first = "sitemap.xml" if command == "check" else "pages"
    pieces = [first, *re.split(r"\n--- (\S+)\n", expanded(example))]
    files = dict(zip(pieces[::2], pieces[1::2], strict=True))
    target = first
    folder.mkdir()
    request.getfixturevalue("monkeypatch").chdir(folder)
    if "--live" in flags or "--crawl" in flags:
        site = request.getfixturevalue("site")
        target = f"{site.url}/{first}"
        site.routes = {
            "/" + name.removesuffix("index.html"): response(text.replace(BASE, site.url))
            for name, text in files.items()
        }
    else:
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(body(text))
    result = run(command, target, *flags, "--report", "report.json", *(["--out", "out"] if command == "build" else []))
    assert Path("report.json").exists(), result.stderr
    return {finding["rule"]: finding["severity"] for finding in json.loads(Path("report.json").read_text())["findings"]}


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_examples(rule, tmp_path, request):
    assert rule.name in findings(rule, rule.bad, tmp_path / "bad", request)
    good = findings(rule, rule.good, tmp_path / "good", request)
    assert rule.name not in good
    assert "error" not in good.values()


def test_the_reference_is_current():
    assert (ROOT / "docs/rules.md").read_text("utf-8") == page(), "python docs/generate.py"


def test_the_command_lists_and_explains():
    assert re.findall(r"(?m)^  (\S+)", run("rules").stdout) == list(RULES)
    rule = RULES["loc-has-fragment"]
    assert all(part in run("rules", rule.name).stdout for part in (rule.reason, rule.fix, rule.bad, rule.good))
    misspelled = run("rules", "loc-fragment")
    assert (misspelled.exit_code, 'did you mean "loc-has-fragment"' in misspelled.stderr) == (2, True)
