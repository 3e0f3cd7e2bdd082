#!/usr/bin/env python3
"""Compare a causal profiler's predictions with the effect of really making each line faster.

Errors are in points of program speedup. It needs two processors and an otherwise quiet machine.
"""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
from typing import IO, Iterator, NamedTuple, Optional, Sequence

from measure import (PROFILE, build_scenarios, marked_line, on_quiet_host, point_at, program,
                     read_report, run, scratch_folder, share_with_nobody)

# Coz cannot experiment on a wait, and its files lack the real time that phases are weighed by.
BEYOND_COZ = {"waits", "phases"}
NEEDS_PRIVILEGES = {"kernel"}
NEEDS_PAUSES = {"waits", "pacing"}


class Case(NamedTuple):
    scenario: str
    group: str
    line: str


class Prediction(NamedTuple):
    percent: Optional[float]
    paced: bool = False


class Row(NamedTuple):
    case: Case
    truth: float
    predictions: dict[str, Prediction]


@contextlib.contextmanager
def requests_for(case: Case) -> Iterator[Optional[IO[bytes]]]:
    """The output of a client that no profiler has started, if the scenario needs one."""
    if case.scenario != "client-paced":
        yield None
        return
    with subprocess.Popen(["./plain", "--client"], stdout=subprocess.PIPE) as client:
        try:
            yield client.stdout
        finally:
            client.kill()


def run_case(case: Case, command: Sequence[object], as_nobody: bool = False) -> str:
    PROFILE.unlink(missing_ok=True)
    with requests_for(case) as requests:
        return run(command, as_nobody, requests)


def coztrace_options(case: Case) -> list[str]:
    if case.group == "latency":
        return ["--begin", f"scope={marked_line('BEGIN')}", "--end", f"scope={marked_line('END')}"]
    return ["--progress", marked_line("PROGRESS")] + (["--waits"] if case.group == "waits" else [])


def ask_coztrace(args: argparse.Namespace, case: Case) -> Prediction:
    line = marked_line(case.line)
    run_case(case, [args.coztrace, "-o", PROFILE, *coztrace_options(case), "--fixed-line", line,
                    "--fixed-speedup", args.speedup, *["--no-pause"] * args.no_pause, "./plain", case.scenario,
                    args.seconds], args.unprivileged)
    report = read_report(args.coztrace)
    wanted = ("wait" if case.line == "W" else "cpu",
              "latency" if case.group == "latency" else "throughput")
    gains = (100 * point["program_speedup"] for result in report["results"]
             if result["location"].endswith(line) and (result["kind"], result["metric"]) == wanted
             and (point := point_at(result, args.speedup)))
    paced = any(warning["kind"] == "externally-paced" for warning in report["warnings"])
    return Prediction(next(gains, 0.0 if paced else None), paced)


def coz_cost(args: argparse.Namespace, case: Case, speedup: int) -> Optional[float]:
    """The time per visit, or the latency by Little's law."""
    run_case(case, [args.coz, "run", "-o", PROFILE, "--fixed-line", marked_line(case.line),
                    "--fixed-speedup", speedup, "---", "./marked", case.scenario, args.seconds / 2])
    text = PROFILE.read_text()

    def values(key: str) -> list[int]:
        return [int(value) for value in re.findall(rf'\b{key}"?[=:](-?\d+)', text)]

    visits = sum(values("arrivals" if case.group == "latency" else "delta"))
    if not visits:
        return None
    in_flight = statistics.mean(values("difference")) if case.group == "latency" else 1
    return in_flight * sum(values("duration")) / visits


def ask_coz(args: argparse.Namespace, case: Case) -> Prediction:
    before, after = (coz_cost(args, case, speedup) for speedup in (0, args.speedup))
    return Prediction(100 * (1 - after / before) if before and after else None)


def measure_case(args: argparse.Namespace, case: Case) -> Row:
    command = ["./plain", case.scenario, args.truth_seconds, case.line, args.speedup]
    truth = on_quiet_host(lambda: run_case(case, command))
    predictions = {}
    if args.coztrace:
        predictions["coztrace"] = on_quiet_host(lambda: ask_coztrace(args, case))
    if args.coz and case.group not in BEYOND_COZ:
        predictions["coz"] = on_quiet_host(lambda: ask_coz(args, case))
    return Row(case, float(truth), predictions)


def build(args: argparse.Namespace) -> None:
    build_scenarios(bool(args.coz))
    if args.coztrace and args.unprivileged:
        args.coztrace = share_with_nobody(args.coztrace)


def select_cases(args: argparse.Namespace) -> list[Case]:
    listed = map(str.split, run(["./plain", "--list"]).splitlines())
    cases = [Case(name, group, line) for name, group, lines in listed for line in lines]
    known = {case.scenario for case in cases} | {case.group for case in cases}
    if unknown := set(args.names) - known:
        sys.exit(f"no group or scenario {min(unknown)}; there are: {' '.join(sorted(known))}")
    if args.names:
        return [case for case in cases if {case.scenario, case.group} & set(args.names)]
    privileged = os.geteuid() == 0 and not args.unprivileged
    left_out = (set() if privileged else NEEDS_PRIVILEGES) | (NEEDS_PAUSES if args.no_pause else set())
    return [case for case in cases if case.group not in left_out]


def print_cells(cells: Sequence[str], markdown: bool) -> None:
    aligned = f"{cells[0]:20}{cells[1]:4}" + "".join(f"{cell:>13}" for cell in cells[2:])
    print(f"| {' | '.join(cells)} |" if markdown else aligned, flush=True)


def cell(prediction: Optional[Prediction]) -> str:
    if prediction is None:
        return "-"
    if prediction.percent is None:
        return "none"
    return f"{prediction.percent:.1f}{' (paced)' if prediction.paced else ''}"


def sum_up(args: argparse.Namespace, tool: str, rows: Sequence[Row]) -> bool:
    """Prints a tool's errors, and says whether they are within the bounds."""
    asked = [(row, row.predictions[tool]) for row in rows if tool in row.predictions]
    if not asked:
        return True
    errors = [abs(row.truth - (prediction.percent or 0)) for row, prediction in asked]
    unanswered = sum(prediction.percent is None for _, prediction in asked)
    misjudged = sum(prediction.paced != (row.case.group == "pacing") for row, prediction in asked
                    if tool == "coztrace")
    mean, worst = statistics.mean(errors), max(errors)
    print(f"\n{tool}: mean error {mean:.1f}, median {statistics.median(errors):.1f}, "
          f"worst {worst:.1f}; {sum(error <= 5 for error in errors)} of {len(errors)} within 5 "
          f"points, {unanswered} unanswered"
          + (f", {misjudged} with a missing or false externally-paced warning" if misjudged else ""))
    return mean <= args.mean and worst <= args.worst and not unanswered and not misjudged


def score(args: argparse.Namespace) -> int:
    build(args)
    cases = select_cases(args)
    tools = [tool for tool in ("coztrace", "coz") if getattr(args, tool)]
    print_cells(["scenario", "line", "true", *tools], args.markdown)
    if args.markdown:
        print_cells(["---", "---", *["--:"] * (1 + len(tools))], True)
    rows = []
    for case in cases:
        rows.append(row := measure_case(args, case))
        print_cells([case.scenario, case.line, f"{row.truth:.1f}",
                     *(cell(row.predictions.get(tool)) for tool in tools)], args.markdown)
    passed = [sum_up(args, tool, rows) for tool in tools]
    return int(not all(passed[:1]))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="With no profiler it prints the truth alone. With both, only "
        "coztrace's errors decide the exit status.")
    parser.add_argument("--coztrace", metavar="PROGRAM", type=program)
    parser.add_argument("--coz", metavar="PROGRAM", type=program)
    parser.add_argument("--speedup", type=int, default=50, help="of the line, in percent")
    parser.add_argument("--seconds", type=float, default=6, help="of profiling for each line")
    parser.add_argument("--truth-seconds", type=float, default=4, help="of measuring each truth")
    parser.add_argument("--no-pause", action="store_true", help="ask the trace alone")
    parser.add_argument("--unprivileged", action="store_true", help="run coztrace as nobody")
    parser.add_argument("--mean", type=float, default=100, help="fail above this mean error")
    parser.add_argument("--worst", type=float, default=100, help="fail above this worst error")
    parser.add_argument("--markdown", action="store_true", help="print a Markdown table")
    parser.add_argument("names", nargs="*", metavar="GROUP|SCENARIO",
                        help="default: all, but the kernel group only as root")
    args = parser.parse_args()
    if args.unprivileged and os.geteuid() != 0:
        parser.error("only root can become nobody: leave out --unprivileged")
    return args


if __name__ == "__main__":
    arguments = parse_arguments()
    with scratch_folder():
        sys.exit(score(arguments))
