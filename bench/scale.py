"""Ten and fifty times the main case, each beside the same job at the main case's size."""

import json
import os
import shlex
import shutil
import subprocess
from functools import partial

from building import edited
from harness import BASE, SITEMILL, Case, emptied, made, main_csv
from shapes import sitemaps_of

MOST_TIMES = 11  # For ten times the rows.
WORST = {"copies of one URL": f"{BASE}/same,2026-01-01\n", "bad rows": "relative/{},2026-01-01\n"}
COPIES = 50


def compare(case, large, small):
    return {
        "Small job": f"{small.seconds:.2f}",
        "Times as long": f"{large.seconds / small.seconds:.1f}x",
        "In user time": f"{large.user_seconds / small.user_seconds:.1f}x" if small.user_seconds > 0.1 else "",
        "Target": f"{MOST_TIMES}x" * bool(case.at_least),
    }


def repeated(line, rows, path):
    with path.open("w") as file:
        file.write("loc,lastmod\n")
        file.writelines(line.format(number) for number in range(rows))


def cases(work, scale):
    sizes, out = (int(20_000_000 * scale), int(2_000_000 * scale)), work / "out"

    def build(source, to=out, *flags):
        return [*SITEMILL, "build", source, "--base-url", BASE, "--out", to, *flags]

    def case(name, command, most_mb=800, before=emptied(out), refused=False):  # noqa: B008
        large, small = map(command, sizes)
        return Case(name, large, "a tenth of it", small, 1 / MOST_TIMES, most_mb, before, refused=refused)

    def changed(rows, shuffle=False):
        return made(work / f"edited-{shuffle}-{rows}.csv", lambda path: edited(main_csv(work, rows), path, shuffle))

    def published(rows):
        return made(
            work / f"built-{rows}",
            lambda to: subprocess.run(build(main_csv(work, rows), to), check=True, capture_output=True),
        )

    def restore():
        emptied(out)()
        for rows in sizes:
            shutil.copytree(published(rows), out / str(rows), copy_function=os.link)

    def rebuild(source, rows, *flags):
        return build(source, out / str(rows), *flags)

    def dd(rows):
        return ["dd", "if=/dev/zero", f"of={out / 'zeros'}", "bs=112k", f"count={rows // 1000}"]

    yield Case(
        "`dd` of as many bytes as the build writes", dd(sizes[0]), "a tenth of it", dd(sizes[1]), 0, None, emptied(out)
    )
    yield case("Build", lambda rows: build(main_csv(work, rows)), 500)
    yield case("Rebuild", lambda rows: rebuild(changed(rows), rows), before=restore)
    yield case("Rebuild, shuffled", lambda rows: rebuild(changed(rows, True), rows), before=restore)
    yield case("Merge", lambda rows: [*SITEMILL, "merge", published(rows), "--out", out / "all.xml"])
    yield case("Diff", lambda rows: [*SITEMILL, "diff", published(rows), changed(rows)])
    yield case("Check", lambda rows: [*SITEMILL, "check", published(rows)])
    one = made(work / "one.txt", lambda path: path.write_text(BASE + "/"))
    merge = [*SITEMILL, "merge", "--out", out / "all.xml", "--rejects", out / "rejects.csv", one]

    def worst(name, line):
        def table(rows):
            return made(work / f"only-{name.replace(' ', '-')}-{rows}.csv", partial(repeated, line, rows))

        def sitemaps(rows):
            return made(table(rows).with_suffix(""), sitemaps_of(table(rows), 50_000))

        # With no good row the rebuild is refused, though only once it has done all its work.
        yield case(
            f"Rebuild from {name}",
            lambda rows: rebuild(table(rows), rows, "--allow-shrink"),
            before=restore,
            refused=name == "bad rows",
        )
        yield case(f"Merge of {name}, with `--rejects`", lambda rows: [*merge, table(rows)])
        yield case(f"Diff of {name}", lambda rows: [*SITEMILL, "diff", sitemaps(rows), table(rows)])
        yield case(f"Check of {name}", lambda rows: [*SITEMILL, "check", sitemaps(rows)])

    for name, line in WORST.items():
        yield from worst(name, line)
    yield piped(work, sizes[1], build("-", out, "--gzip", "--report", work / "report.json"))


def piped(work, rows, build):
    """Copies of the input, each in a folder of its own but for the last, which repeats the first."""

    def without_hosts(to):
        with main_csv(work, rows).open(encoding="utf-8") as lines, to.open("w", encoding="utf-8") as file:
            next(lines)
            file.writelines(line.split("/", 3)[3] for line in lines)

    def command(folders):
        copy = f'sed "s|^|/$n/|" {shlex.quote(str(paths))}'
        return ["sh", "-c", f"(echo loc,lastmod; for n in {folders}; do {copy}; done) | {shlex.join(map(str, build))}"]

    def verify():
        with paths.open(encoding="utf-8") as lines:
            distinct = len({line.partition(",")[0] for line in lines}) * (COPIES - 1)
        report = json.loads((work / "report.json").read_text())
        found = report["read"], report["duplicates"], sum(file["urls"] for file in report["files"])
        assert found == (rows * COPIES, rows * COPIES - distinct, distinct), (found, distinct)

    paths, name = made(work / f"hostless-{rows}.txt", without_hosts), f"Build {rows * COPIES:,} from a pipe, gzip"
    large, small = command(f"$(seq {COPIES - 1}) 1"), command("1")
    return Case(name, large, "a fiftieth of it", small, 0, 1000, emptied(work / "out"), 1, verify=verify)
