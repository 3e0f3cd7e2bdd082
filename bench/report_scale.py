#!/usr/bin/env python3
"""Time `coztrace report` on large profiles.

The trace of a redis-server under load must take at most 2 s and 300 MB, as a table and as JSON; it
is then merged with nine copies of itself. Made-up profiles of 250,000 and 1,000,000 experiments must
take at most 10 s and 500 MB. Fails also if a cost grows much faster than its input, or if a report
is wrong.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterator, NamedTuple

from measure import connect, free_port, program

LINES = 2000
RUN_LENGTH = 10_000
SIZES = (250_000, 1_000_000)
COPIES = 10
MOST_GROWTH = 1.5


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def location(line: int) -> str:
    return f"/home/user/project/src/module{line % 40}/source.c:{line}"


def run_records(run: int, rng: random.Random) -> Iterator[str]:
    """Line 0 has a slope of 0.5, and no other has any."""
    tail = f',"run":"{run + 2**62:x}"}}\n'
    yield f'{{"type":"startup","time":{run},"format":1,"build_id":"b","period":500000{tail}'
    for index in range(RUN_LENGTH):
        line = int(LINES * rng.random() ** 3)
        speedup = rng.randrange(1, 21) / 20 if index % 3 else 0.0
        duration = int(1e8 * (1 - 0.5 * speedup * (line == 0)))
        yield (f'{{"type":"experiment","selected":"{location(line)}","speedup":{speedup},'
               f'"duration":{duration},"selected_samples":100,"start":{index * 150_000_000},'
               f'"delay":{int(5e7 * speedup)},"function":"function_{line}"{tail}'
               f'{{"type":"throughput-point","name":"unit","delta":{int(rng.gauss(1000, 30))}{tail}')


def write_profile(path: Path, experiments: int) -> None:
    rng = random.Random(1)
    with path.open("w") as out:
        for run in range(experiments // RUN_LENGTH):
            out.writelines(run_records(run, rng))


def record_redis(coztrace: str, profile: Path, seconds: float) -> None:
    port = str(free_port())
    server = subprocess.Popen([coztrace, "-o", profile, "--progress", "processCommand", "--fast-count",
                               "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    with connect(int(port), server) as control:
        client = subprocess.Popen(["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-l", "-r", "10000",
                                   "-t", "set,get,incr,sadd,hset,zadd"], stdout=subprocess.DEVNULL)
        try:
            time.sleep(seconds)
        finally:
            client.terminate()
            client.wait()
            control.sendall(b"SHUTDOWN NOSAVE\r\n")
            server.communicate()


def write_copies(profile: Path, merged: Path) -> None:
    """Each copy is a run of its own."""
    with merged.open("w") as out:
        for copy in range(COPIES):
            with profile.open() as lines:
                out.writelines(line.replace('"run":"', f'"run":"{copy}') for line in lines)


def measure(coztrace: str, label: str, profile: Path, *options: str) -> tuple[Cost, bytes]:
    with tempfile.TemporaryFile() as out:
        started = time.monotonic()
        child = subprocess.Popen([coztrace, "report", *options, profile], stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        cost = Cost(time.monotonic() - started, usage.ru_maxrss * 1024 / 1e6)
        if status != 0:
            sys.exit(f"the report failed with wait status {status}")
        print(f"{label:28}{profile.stat().st_size / 1e6:10.0f}{cost.seconds:10.2f}{cost.megabytes:11.0f}",
              flush=True)
        out.seek(0)
        return cost, out.read()


def within(cost: Cost, limit: Cost) -> bool:
    met = cost.seconds <= limit.seconds and cost.megabytes <= limit.megabytes
    if not met:
        print(f"MISSED: the target is {limit.seconds:.1f} s and {limit.megabytes:.0f} MB")
    return met


def linear(small: Cost, large: Cost, factor: float) -> bool:
    return within(large, Cost(*(MOST_GROWTH * factor * part for part in small)))


def bench_trace(coztrace: str, profile: Path, merged: Path) -> bool:
    table, _ = measure(coztrace, "redis, table", profile)
    small, report = measure(coztrace, "redis, JSON", profile, "--json")
    measure(coztrace, "redis, HTML", profile, "--html", "-")
    write_copies(profile, merged)
    large, merged_report = measure(coztrace, f"redis {COPIES} times, JSON", merged, "--json", "--top", "1")
    best, pooled = json.loads(report)["results"][0], json.loads(merged_report)
    if best["basis"] == "experiments" or pooled["runs"] != COPIES:
        sys.exit(f"the first result rests on {best['basis']}, and the merge has {pooled['runs']} runs")
    return all([within(table, Cost(2, 300)), within(small, Cost(2, 300)), linear(small, large, COPIES)])


def bench_experiments(coztrace: str, profile: Path) -> bool:
    costs = []
    for size in SIZES:
        write_profile(profile, size)
        cost, report = measure(coztrace, f"{size:,} experiments, JSON", profile, "--json")
        best = json.loads(report)["results"][0]
        if best["location"] != location(0) or abs(best["slope"] - 0.5) > 0.01:
            sys.exit(f"wrong first result: {best['location']} with a slope of {best['slope']}")
        costs.append(cost)
    return all([within(costs[1], Cost(10, 500)), linear(*costs, SIZES[1] / SIZES[0])])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coztrace", default="./coztrace", type=program)
    parser.add_argument("--seconds", default=60, type=float, help="for which redis is recorded")
    parser.add_argument("--redis-profile", type=Path, help="recorded here, unless it is there already")
    args = parser.parse_args()
    print(f"{'':28}{'file MB':>10}{'seconds':>10}{'memory MB':>11}")
    with tempfile.TemporaryDirectory() as folder:
        redis, scratch = args.redis_profile or Path(folder, "redis.jsonl"), Path(folder, "profile.jsonl")
        if not redis.exists() and shutil.which("redis-server") and shutil.which("redis-benchmark"):
            record_redis(args.coztrace, redis, args.seconds)
        if not redis.exists():
            print("redis: skipped; it needs redis-benchmark, and a redis-server with symbols, in PATH")
        met = [not redis.exists() or bench_trace(args.coztrace, redis, scratch),
               bench_experiments(args.coztrace, scratch)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
