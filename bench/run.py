"""Time sitemill beside its peers, and print a Markdown table. Each area is a module here with a `cases` function."""

import argparse
import importlib
import os
import re
import statistics
from collections.abc import Callable

from harness import HERE, Case, Timing, add_arguments, measure, work_folder

AREAS = sorted(path.stem for path in HERE.glob("*.py") if re.search(r"(?m)^def cases\(", path.read_text()))


def timings(case: Case, rounds: int) -> tuple[Timing, Timing]:
    """Ours and the peer's. The two take turns, so that a busy spell of the machine costs both."""
    sides: tuple[list, list] = ([], [])
    for _ in range(min(rounds, case.rounds) if case.rounds and case.rounds < 3 else case.rounds or rounds):
        for side, command in zip(sides, (case.ours, case.peer), strict=True):
            if case.before:
                case.before()
            os.sync()  # Or one run pays for the writes of the last.
            side.append(measure(command, case.refused))
            if case.verify and command is case.ours:
                case.verify()
    ours, peer = (Timing(*map(statistics.median, zip(*side, strict=True))) for side in sides)
    return ours._replace(megabytes=max(timing.megabytes for timing in sides[0])), peer


def against_peer(case: Case, ours: Timing, peer: Timing) -> dict[str, str]:
    ratio = f"{peer.seconds / ours.seconds:.3g}x"
    target = f"{case.at_least:.3g}x" * bool(case.at_least)
    return {"Beside": case.peer_name, "Its seconds": f"{peer.seconds:.2f}", "Ratio": ratio, "Target": target}


def row(case: Case, rounds: int, compare: Callable[[Case, Timing, Timing], dict[str, str]]) -> dict[str, str]:
    ours, peer = timings(case, rounds)
    cells = {"Job": case.name, "Seconds": f"{ours.seconds:.2f}", "MB": f"{ours.megabytes:.0f}" * case.own_process}
    cells |= compare(case, ours, peer)
    met = peer.seconds / ours.seconds >= case.at_least and ours.megabytes <= (case.most_mb or ours.megabytes)
    targets = ", ".join(filter(None, [cells["Target"], case.most_mb and f"{case.most_mb} MB"]))
    return cells | {"Target": targets if met else f"{targets} **missed**"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"{', '.join(AREAS)}; all by default")
    arguments = add_arguments(parser, rounds=3).parse_args()
    work = work_folder(arguments)
    heading: list[str] = []
    for area in map(importlib.import_module, arguments.areas or AREAS):
        for case in area.cases(work, arguments.scale):
            if re.search(arguments.only, case.name):
                cells = row(case, arguments.rounds, getattr(area, "compare", against_peer))
                if heading != list(cells):
                    heading = list(cells)
                    rules = ["---" if name in ("Job", "Beside", "Target") else "--:" for name in heading]
                    print(f"\n| {' | '.join(heading)} |\n|{'|'.join(rules)}|")
                print(f"| {' | '.join(cells.values())} |", flush=True)


if __name__ == "__main__":
    main()
