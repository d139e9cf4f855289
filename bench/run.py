"""Time sitemill beside its peers, and print a Markdown table. Each area is a module here with a `cases` function."""

import argparse
import importlib
import os
import re
import statistics

from harness import HERE, Case, add_arguments, measure, work_folder

AREAS = sorted(path.stem for path in HERE.glob("*.py") if re.search(r"(?m)^def cases\(", path.read_text()))


def row(case: Case, rounds: int) -> str:
    """The two sides take turns, so that a busy spell of the machine costs both."""
    timings: tuple[list, list] = ([], [])
    for _ in range(min(rounds, case.rounds) if case.rounds and case.rounds < 3 else case.rounds or rounds):
        for side, command in zip(timings, (case.ours, case.peer), strict=True):
            if case.before:
                case.before()
            os.sync()  # Or one run pays for the writes of the last.
            side.append(measure(command))
    ours, peer = (statistics.median(seconds for seconds, _ in side) for side in timings)
    megabytes = max(size for _, size in timings[0])
    targets = [f"{case.at_least:.3g}x"] * bool(case.at_least) + [f"{case.most_mb} MB"] * bool(case.most_mb)
    met = peer / ours >= case.at_least and megabytes <= (case.most_mb or megabytes)
    verdict = ", ".join(targets) + ("" if met else " **missed**")
    cells = [
        case.name,
        f"{ours:.2f}",
        f"{megabytes:.0f}" * case.own_process,
        case.peer_name,
        f"{peer:.2f}",
        f"{peer / ours:.3g}x",
        verdict,
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"{', '.join(AREAS)}; all by default")
    arguments = add_arguments(parser, rounds=3).parse_args()
    work = work_folder(arguments)
    print("| Job | Seconds | MB | Beside | Seconds | Ratio | Target |\n|---|--:|--:|---|--:|--:|---|")
    for area in arguments.areas or AREAS:
        for case in importlib.import_module(area).cases(work, arguments.scale):
            if re.search(arguments.only, case.name):
                print(row(case, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
