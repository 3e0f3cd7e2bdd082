#!/usr/bin/env python3
"""What counting costs: nanoseconds a visit, and a pipelined redis-server's throughput.

Each round runs every way of counting once, in a shuffled order, and is compared with the bare run
of that round. Exits with 1 if the median of --fast-count misses a target.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from measure import (BENCH, connect, free_port, interleave, program, ratios, run, scratch_folder,
                     show)

MOST_NS_A_VISIT = 20
LEAST_REDIS_SHARE = 0.95


def check_counted(command: list[str], log: str) -> None:
    """A run that fell back, or counted nothing, would flatter or slander the result."""
    if "--fixed-speedup" not in command:
        return
    profile = Path("coztrace.jsonl")
    records = [json.loads(line) for line in profile.read_text().splitlines()]
    profile.unlink()
    visits = [record["visits"] for record in records if record["type"] == "runtime"][-1]
    if "gets a breakpoint" in log or not any(visits.values()):
        sys.exit(f"{' '.join(command)} did not count as it was asked to:\n{log}")


def time_visits(command: list[str]) -> float:
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    check_counted(command, done.stderr)
    return float(done.stdout)


def bench_visits(profiler: list[str], rounds: int) -> bool:
    for name, flags in ("plain", ["-DCOZTRACE_DISABLE"]), ("marked", []):
        run(["cc", "-O2", "-g", "-pthread", f"-I{BENCH.parent}/include", *flags, "-o", name,
             BENCH / "visits.c"])
    counted = ["--progress", "visited", "./plain"]
    results = interleave({
        "bare": ["./plain", "1"],
        "--fast-count": [*profiler, "--fast-count", *counted, "1"],
        "--fast-count, two threads at one point": [*profiler, "--fast-count", *counted, "2"],
        "marker": [*profiler, "./marked", "1"],
        "breakpoint": [*profiler, *counted, "1"],
    }, rounds, time_visits)
    bare = results.pop("bare")
    added = {name: show(name, [a - b for a, b in zip(times, bare)], "ns a visit")
             for name, times in results.items()}
    return added["--fast-count"] < MOST_NS_A_VISIT


def time_redis(prefix: list[str], requests: int) -> float:
    port = free_port()
    command = [*prefix, "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    with connect(port, server) as control:
        try:
            table = subprocess.check_output(
                ["redis-benchmark", "-h", "127.0.0.1", "-p", str(port), "-P", "16", "-t", "set",
                 "-n", str(requests), "--csv"], text=True)
        finally:
            control.sendall(b"SHUTDOWN NOSAVE\r\n")
            log = server.communicate()[1]
    check_counted(command, log)
    return float(table.splitlines()[-1].split(",")[1].strip('"'))


def bench_redis(profiler: list[str], rounds: int, requests: int) -> bool:
    """The rare point shows what the rest of the profiler costs, with no counting to speak of."""
    if not (shutil.which("redis-server") and shutil.which("redis-benchmark")):
        print("redis: skipped; it needs redis-benchmark, and a redis-server with symbols, in PATH")
        return True
    results = interleave({
        "bare": [],
        "a rare point": [*profiler, "--progress", "serverCron"],
        "--fast-count": [*profiler, "--fast-count", "--progress", "processCommand"],
    }, rounds, lambda prefix: time_redis(prefix, requests))
    bare = results.pop("bare")
    show("redis, bare", [rate / 1e6 for rate in bare], "million requests a second")
    kept = {name: show(f"redis, {name}", ratios(rates, bare), "of bare")
            for name, rates in results.items()}
    return kept["--fast-count"] >= LEAST_REDIS_SHARE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coztrace", default="./coztrace", type=program)
    parser.add_argument("--rounds", default=9, type=int)
    parser.add_argument("--requests", default=1_500_000, type=int, help="in each run of redis")
    parser.add_argument("--only", choices=["visits", "redis"])
    options = parser.parse_args()
    profiler = [options.coztrace, "--fixed-speedup", "0"]
    with scratch_folder():
        met = [options.only == "redis" or bench_visits(profiler, options.rounds),
               options.only == "visits"
               or bench_redis(profiler, options.rounds, options.requests)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
