#!/usr/bin/env python3
"""Profile The Silver Searcher, then measure what reading its files instead of mapping them gains.

The program must be built with -g. This reports both figures, and sets no target.
"""

import argparse
import sys
import time

from measure import (PROFILE, interleave, point_at, program, ratios, read_report, run, scratch_folder,
                     show)


def seconds_of(command: list[str]) -> float:
    start = time.monotonic()
    run(command)
    return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ag", type=program)
    parser.add_argument("--coztrace", default="./coztrace", type=program)
    parser.add_argument("--rounds", default=15, type=int, help="of measuring")
    args = parser.parse_args()
    search = [args.ag, "--workers", "2", "-c", "pthread_mutex_lock", "/usr/include"]
    with scratch_folder():
        run(search)
        run([args.coztrace, "-o", PROFILE, *search])
        print(run([args.coztrace, "report", "--by", "line", "--top", "3", PROFILE]))
        first = read_report(args.coztrace, view="line")["results"][0]
        times = interleave({"mapped": search, "read": [*search, "--nommap"]}, args.rounds, seconds_of)
    point = point_at(first, 100) or sys.exit("the first line has no gain at 100%")
    print(f"{first['location']}, gone: predicted {point['program_speedup']:.3f} "
          f"({point['low']:.3f} to {point['high']:.3f})")
    for name, values in times.items():
        show(name, values, "s")
    show("measured", [1 - ratio for ratio in ratios(times["read"], times["mapped"])], "gain")


if __name__ == "__main__":
    main()
