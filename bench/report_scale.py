#!/usr/bin/env python3
"""Time `coztrace report` on made-up profiles of 250,000 and 1,000,000 experiments.

Fails if the larger takes more than 10 s or 500 MB, if either grows much faster than the profile,
or if the report is wrong.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterator, NamedTuple

from measure import program

LINES = 2000
RUN_LENGTH = 10_000
SIZES = (250_000, 1_000_000)
MOST_SECONDS, MOST_MEGABYTES, MOST_GROWTH = 10, 500, 1.5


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


def report_cost(coztrace: str, profile: Path) -> Cost:
    with tempfile.TemporaryFile() as out:
        started = time.monotonic()
        child = subprocess.Popen([coztrace, "report", "--json", profile], stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - started
        if status != 0:
            sys.exit(f"the report failed with wait status {status}")
        out.seek(0)
        best = json.load(out)["results"][0]
    if best["location"] != location(0) or abs(best["slope"] - 0.5) > 0.01:
        sys.exit(f"wrong first result: {best['location']} with a slope of {best['slope']}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coztrace", default="./coztrace", type=program)
    coztrace = parser.parse_args().coztrace
    costs = []
    print(f"{'experiments':>12}{'file MB':>10}{'seconds':>10}{'memory MB':>11}")
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.jsonl")
        for size in SIZES:
            write_profile(profile, size)
            costs.append(report_cost(coztrace, profile))
            print(f"{size:12,}{profile.stat().st_size / 1e6:10.0f}{costs[-1].seconds:10.2f}"
                  f"{costs[-1].megabytes:11.0f}", flush=True)
    small, large = costs
    growth = max(large.seconds / small.seconds, large.megabytes / small.megabytes) * SIZES[0] / SIZES[1]
    met = large.seconds <= MOST_SECONDS and large.megabytes <= MOST_MEGABYTES and growth <= MOST_GROWTH
    print(f"growth is {growth:.2f} of linear; the targets of {MOST_SECONDS} s and {MOST_MEGABYTES} MB "
          f"are {'met' if met else 'MISSED'}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
