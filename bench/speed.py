#!/usr/bin/env python3
"""How much a recording slows the program, and how soon it gives the right first line.

Coz is measured in the same rounds if it is installed. Exits with 1 if coztrace misses a target.
"""

import argparse
import json
import math
import shutil
import sys
from pathlib import Path
from typing import Any, Callable, Optional

from measure import (PROFILE, build_scenarios, interleave, marked_line, point_at, program, ratios,
                     read_report, run, scratch_folder, show)

OVERHEAD_SCENARIOS = ["serial", "oversubscribed", "socket-threads"]
ANSWER_SCENARIOS = ["serial", "coarse-barrier", "socket-threads", "raw-futex"]
LEAST_SHARE = 0.97
MOST_SECONDS = 10
WIDEST_INTERVAL = 0.10


def profilers(args: argparse.Namespace, *options: str) -> dict[str, list[str]]:
    """The commands, up to the scenario's name."""
    ways = {"coztrace": [args.coztrace, "-q", "-o", str(PROFILE), "--progress",
                         marked_line("PROGRESS"), *options, "./plain"]}
    if args.coz:
        ways["coz"] = [args.coz, "run", "-o", str(PROFILE), *options, "---", "./marked"]
    return ways


def visits_a_second(command: list[str], scenario: str, seconds: float) -> float:
    PROFILE.unlink(missing_ok=True)
    return float(run([*command, scenario, seconds]))


def bench_overhead(args: argparse.Namespace, scenario: str) -> bool:
    ways = {"bare": ["./plain"], **profilers(args, "--fixed-speedup", "0")}
    rates = interleave(ways, args.rounds, lambda command: visits_a_second(command, scenario, 1))
    bare = rates.pop("bare")
    kept = {name: show(f"{scenario}, {name}", ratios(values, bare), "of bare")
            for name, values in rates.items()}
    return kept["coztrace"] >= LEAST_SHARE


def has_answer(report: dict[str, Any]) -> bool:
    first = report["results"][0] if report["results"] else None
    point = first and first["location"].endswith(marked_line("A")) and point_at(first, 50)
    return bool(point) and point["low"] is not None and \
        point["high"] - point["low"] <= WIDEST_INTERVAL


def ends_of_experiments(lines: list[str]) -> dict[int, float]:
    """The second at which each experiment ended, by the number of its line in the profile."""
    ends: dict[int, float] = {}
    elapsed_ns = 0
    for number, line in enumerate(lines):
        if line.startswith("{") and (record := json.loads(line))["type"] == "experiment":
            ends[number] = (record["start"] + record["duration"] + record["delay"]) / 1e9
        elif line.startswith("experiment"):
            # Coz records neither delays nor pauses between experiments, so this flatters it.
            elapsed_ns += int(line.split("duration=")[1].split()[0])
            ends[number] = elapsed_ns / 1e9
    return ends


def seconds_to_answer(answers: Callable[[Path], bool], limit: int) -> float:
    """The first whole second from which every longer part of the profile has the answer."""
    lines = PROFILE.read_text().splitlines(keepends=True)
    ends = ends_of_experiments(lines)
    part = Path("part")
    needed = math.inf
    for second in range(limit, 0, -1):
        cut = min((number for number, end in ends.items() if end > second), default=len(lines))
        part.write_text("".join(lines[:cut]))
        if not answers(part):
            break
        needed = second
    return needed


def bench_answer(args: argparse.Namespace, scenario: str) -> bool:
    def measure(command: list[str]) -> float:
        visits_a_second(command, scenario, args.seconds)
        return seconds_to_answer(lambda part: has_answer(read_report(args.coztrace, part)),
                                 args.seconds)

    needed = {name: show(f"{scenario}, {name}", values, "s to the answer")
              for name, values in interleave(profilers(args), args.runs, measure).items()}
    return needed["coztrace"] <= MOST_SECONDS


def main() -> int:
    coz: Optional[str] = shutil.which("coz")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coztrace", default="./coztrace", type=program)
    parser.add_argument("--coz", default=coz, type=program)
    parser.add_argument("--no-coz", dest="coz", action="store_const", const=None)
    parser.add_argument("--rounds", default=15, type=int, help="of one second, for the slowdown")
    parser.add_argument("--runs", default=3, type=int, help="for the time to the answer")
    parser.add_argument("--seconds", default=12, type=int, help="of each; inf is anything longer")
    parser.add_argument("--only", choices=["overhead", "answer"])
    args = parser.parse_args()
    met = []
    with scratch_folder():
        build_scenarios(bool(args.coz))
        if args.only != "answer":
            met += [bench_overhead(args, scenario) for scenario in OVERHEAD_SCENARIOS]
        if args.only != "overhead":
            met += [bench_answer(args, scenario) for scenario in ANSWER_SCENARIOS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
