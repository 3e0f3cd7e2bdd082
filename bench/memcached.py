#!/usr/bin/env python3
"""Profile a memcached whose hash table is too small, then measure what a large one really gains.

The server must be built with -g. Exits with 1 unless the first line is in assoc_find and its
interval overlaps the range of the measured gains.
"""

import argparse
import contextlib
import getpass
import subprocess
import sys
from typing import Iterator

from measure import (BENCH, PROFILE, connect, free_port, interleave, point_at, program, ratios,
                     read_report, run, scratch_folder, show)

SLOW = "hashpower=12,no_hashexpand"
FAST = "hashpower=20"
# About what the large table takes off the walk along a chain.
PERCENT = 75


@contextlib.contextmanager
def loaded_server(memcached: str, setting: str,
                  seconds: float) -> Iterator[tuple[int, subprocess.Popen[str]]]:
    """The server's process id and its client, once the keys are stored."""
    port = free_port()
    command = [memcached, "-l", "127.0.0.1", "-p", str(port), "-u", getpass.getuser(), "-t", "2",
               "-o", setting]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            connect(port, server).close()
            with subprocess.Popen(["./multiget", str(port), str(seconds)], stdout=subprocess.PIPE,
                                  text=True) as client:
                client.stdout.readline()
                yield server.pid, client
                client.communicate()
            if client.returncode != 0:
                sys.exit("the client failed")
        finally:
            server.kill()


def gets_a_second(memcached: str, setting: str) -> float:
    with loaded_server(memcached, setting, 2) as (_, client):
        return float(client.stdout.readline())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memcached", type=program)
    parser.add_argument("--coztrace", default="./coztrace", type=program)
    parser.add_argument("--seconds", default=30, type=float, help="of profiling")
    parser.add_argument("--rounds", default=9, type=int, help="of measuring")
    args = parser.parse_args()
    with scratch_folder():
        run(["cc", "-O2", "-o", "multiget", BENCH / "multiget.c"])
        with loaded_server(args.memcached, SLOW, args.seconds + 1) as (pid, _):
            subprocess.run([args.coztrace, "-o", PROFILE, "--progress", "process_get_command",
                            "--duration", str(args.seconds), "-p", str(pid)], check=True)
        first = read_report(args.coztrace)["results"][0]
        rates = interleave({"slow": SLOW, "fast": FAST}, args.rounds,
                           lambda setting: gets_a_second(args.memcached, setting))

    point = point_at(first, PERCENT)
    if not point or point["low"] is None:
        sys.exit(f"the first line has no interval at {PERCENT}%: profile for longer")
    print(f"{first['location']} in {first['function']}, {PERCENT}% faster: predicted "
          f"{point['program_speedup']:.3f} ({point['low']:.3f} to {point['high']:.3f})")
    for name, values in rates.items():
        show(name, values, "gets a second")
    gains = [1 - ratio for ratio in ratios(rates["slow"], rates["fast"])]
    show("measured", gains, "gain")
    overlaps = point["low"] <= max(gains) and min(gains) <= point["high"]
    return 0 if first["function"] == "assoc_find" and overlaps else 1


if __name__ == "__main__":
    sys.exit(main())
