"""Ten and fifty times the main case, each beside the same job at the main case's size."""

import shlex
import shutil
import subprocess

from building import edited
from harness import BASE, SITEMILL, Case, emptied, made, main_csv

MOST_TIMES = 11  # For ten times the rows.


def repeated(path, line, rows):
    with path.open("w") as file:
        file.write("loc,lastmod\n")
        file.writelines(line.format(number) for number in range(rows))


def cases(work, scale):
    sizes = int(20_000_000 * scale), int(2_000_000 * scale)
    out, sets = work / "out", {rows: work / f"set-{rows}" for rows in sizes}

    def build(source, to=out, *flags):
        return [*SITEMILL, "build", source, "--base-url", BASE, "--out", to, *flags]

    def case(name, command, most_mb=800, before=emptied(out)):  # noqa: B008
        return Case(name, command(sizes[0]), "a tenth of it", command(sizes[1]), 1 / MOST_TIMES, most_mb, before, 1)

    def changed(rows):
        return made(work / f"edited-False-{rows}.csv", lambda path: edited(main_csv(work, rows), path, False))

    def published(rows):
        return made(
            sets[rows], lambda to: subprocess.run(build(main_csv(work, rows), to), check=True, capture_output=True)
        )

    def restore():
        emptied(out)()
        for rows in sizes:
            shutil.copytree(published(rows), out / str(rows))

    yield case("Build 20,000,000", lambda rows: build(main_csv(work, rows)), 500)
    yield case("Rebuild 20,000,000", lambda rows: build(changed(rows), out / str(rows)), before=restore)
    yield case("Merge 20,000,000", lambda rows: [*SITEMILL, "merge", published(rows), "--out", out / "all.xml"])
    yield case("Diff 20,000,000", lambda rows: [*SITEMILL, "diff", published(rows), changed(rows)])
    yield case("Check 20,000,000", lambda rows: [*SITEMILL, "check", published(rows)])
    for name, line in {
        "copies of one URL": f"{BASE}/same,2026-01-01\n",
        "bad rows": "relative/{},2026-01-01\n",
    }.items():

        def source(rows, name=name, line=line):
            return made(work / f"{name.replace(' ', '-')}-{rows}.csv", lambda path: repeated(path, line, rows))

        one = made(work / "one.txt", lambda path: path.write_text(BASE + "/"))
        merge = [*SITEMILL, "merge", "--out", out / "all.xml", "--rejects", out / "rejects.csv", one]
        yield case(f"Merge 20,000,000 {name}, with `--rejects`", lambda rows, merge=merge: [*merge, source(rows)])

    def streamed(copies):
        """Each copy of the input under a folder of its own, so that only its own duplicates repeat."""
        rows = f'tail -n +2 {shlex.quote(str(main_csv(work, sizes[1])))} | cut -d/ -f4- | sed "s|^|/$n/|"'
        ours = shlex.join(map(str, build("-", out, "--gzip")))
        return ["sh", "-c", f"(echo loc,lastmod; for n in $(seq {copies}); do {rows}; done) | {ours}"]

    yield Case(
        "Build 100,000,000 from a pipe, gzip", streamed(50), "a fiftieth of it", streamed(1), 0, 1000, emptied(out), 1
    )
