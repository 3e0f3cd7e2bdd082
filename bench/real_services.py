#!/usr/bin/env python3
"""Check what plain `coztrace -p PID` says of real servers against what their clients measure.

  figures     the rate and the latency, at a fixed rate and with clients that wait for each answer
  saturation  the highest rate, from a recording at half of it
  pools       the rate with other numbers of workers, or of connections to PostgreSQL
  reports     the time that a report takes on a long recording

Needs root, two processors, and Debian's nginx-light, redis-server, redis-tools, memcached,
postgresql, pgbouncer, gunicorn and wrk. Exits with 1 if coztrace misses a target.
"""

import argparse
import contextlib
import functools
import json
import os
import re
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from measure import (BENCH, NOBODY, PROFILE, ask, connect, free_port, keep_profile, program,
                     read_report, run, scratch_folder)
from servers import server_environment, started

MOST_ERROR, MOST_RATE_ERROR, LATENCY_ALLOWANCE_MS, MOST_REPORT_S = 0.1, 0.02, 0.1, 2
FIXED_RATE = 3000
CONNECTIONS = 64  # at any rate, since a server's highest rate depends on their number
TRUTH_S = 1

# A client runs for so many seconds against a port, at a rate or, given 0, as fast as it is answered.
# It returns the rate, and the latency's mean, p50 and p99 in ms.
Figures = dict[str, float]
Client = Callable[[int, int, float], Figures]


class Service(NamedTuple):
    """Each tier listens on $PORT, and finds the one before it on $BEHIND. The last is recorded."""
    tiers: list[str]
    client: Client
    prepare: str = ""  # runs once the last tier listens


class Pool(NamedTuple):
    service: Service  # with $SIZE workers
    recorded: int
    asked: list[int]


def load(request: str, port: int, seconds: int, rate: float) -> Figures:
    shape = [CONNECTIONS, rate, 0] if rate else [CONNECTIONS]
    return dict(json.loads(run(["taskset", "-c", "1", "./load", port, request, seconds, *shape])))


def pgbench(options: str, port: int, seconds: int, rate: float) -> Figures:
    """Times each transaction from when it was sent."""
    run(["pgbench", "-h", "127.0.0.1", "-p", port, "-U", "nobody", "-n", "-l", "-T", seconds,
         *options.split(), *(["-R", rate] if rate else []), "postgres"])
    log = next(Path().glob("pgbench_log.*"))
    rows = [line.split() for line in log.read_text().splitlines()]
    log.unlink()
    latencies = [(int(row[2]) - (int(row[6]) if rate else 0)) / 1000 for row in rows]
    return {"rate": len(rows) / seconds, "mean": statistics.fmean(latencies),
            "p50": statistics.median(latencies), "p99": statistics.quantiles(latencies, n=100)[98]}


def wrk(query: str, port: int, seconds: int, _: float) -> Figures:
    """Gives only the rate. It serves where the server closes each connection."""
    printed = run(["wrk", "-t1", "-c32", f"-d{seconds}", f"http://127.0.0.1:{port}/?{query}"])
    return {"rate": float(printed.split("Requests/sec:")[1].split()[0])}


NGINX = """printf '%999s$' > index.html
echo "daemon off; pid pid; error_log stderr; events {} http { access_log access.log;
      client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
      scgi_temp_path .; keepalive_requests 1000000000; server { listen 127.0.0.1:$PORT; root .; } }" > conf
exec taskset -c 0 nginx -e stderr -p $PWD -c conf"""
REDIS = "exec taskset -c 0 redis-server --bind 127.0.0.1 --port $PORT --save ''"
POSTGRES = """initdb -D data$PORT -A trust --no-sync -U nobody
exec postgres -D data$PORT -p $PORT -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c autovacuum=off"""
PGBOUNCER = """echo '"nobody" ""' > users
printf '%s\\n' '[databases]' "postgres = host=127.0.0.1 port=$BEHIND" '[pgbouncer]' listen_addr=127.0.0.1 \\
    listen_port=$PORT unix_socket_dir= auth_type=trust auth_file=users pool_mode=transaction \\
    default_pool_size=$SIZE > pgbouncer.ini
exec pgbouncer -q pgbouncer.ini"""
STORE = "WORKERS=32 exec ./store $PORT"
GUNICORN = "exec gunicorn -b 127.0.0.1:$PORT shop:application"
FILL_TABLES = "until pgbench -h 127.0.0.1 -p $PORT -iq postgres; do sleep 0.1; done"
# The sleep stands for a disk. Without a wait, two connections would fill two processors.
SLOW_SELECT = "select sum(abalance), pg_sleep(0.001) from pgbench_accounts where aid < 2000"
ask_gunicorn = functools.partial(wrk, "disk=3000&render=400")

SERVICES = {
    "nginx": Service([NGINX], functools.partial(load, "")),
    "redis": Service([REDIS], functools.partial(load, "LRANGE list 0 99\r\n"),
                     "redis-cli -h 127.0.0.1 -p $PORT rpush list $(seq 100)"),
    "memcached": Service(["exec taskset -c 0 memcached -l 127.0.0.1 -p $PORT"],
                         functools.partial(load, "set key 0 0 5\r\nvalue\r\n")),
    "postgres": Service([POSTGRES], functools.partial(pgbench, "-S -c8"), FILL_TABLES),
}
POOLS = {
    "pgbouncer": Pool(Service([POSTGRES, PGBOUNCER], functools.partial(pgbench, "-f slow.sql -c32"),
                              f"{FILL_TABLES}; echo '{SLOW_SELECT}' > slow.sql"), 2, [1, 4, 8]),
    "gunicorn": Pool(Service([STORE, f"{GUNICORN} --workers $SIZE"], ask_gunicorn), 2, [1, 4, 8]),
    "gunicorn-threads": Pool(Service([STORE, f"{GUNICORN} --threads $SIZE"], ask_gunicorn), 4, [2, 8, 16]),
}


class Running(NamedTuple):
    pid: int
    drive: Callable[[int, float], Figures]  # the client, with its port filled in


@contextlib.contextmanager
def running(service: Service, size: int = 0) -> Iterator[Running]:
    with contextlib.ExitStack() as stack:
        port = 0
        for command in service.tiers:
            behind, port = port, free_port()
            env = {**server_environment(port), "BEHIND": str(behind), "SIZE": str(size)}
            process = stack.enter_context(started(command, env))
            connect(port, process).close()
        with started(service.prepare, env) as preparing:
            preparing.wait(60)
        service.client(port, 1, 0)
        yield Running(process.pid, functools.partial(service.client, port))


def record(label: str, server: Running, seconds: int, rate: float, args: argparse.Namespace) -> Figures:
    """Returns the client's figures for about the same time."""
    PROFILE.unlink(missing_ok=True)
    with ThreadPoolExecutor() as background:
        figures = background.submit(server.drive, seconds + 1, rate)
        time.sleep(0.3)
        run([args.coztrace, "-o", PROFILE, "-d", seconds, "-p", server.pid])
    keep_profile(args.keep, label)
    return figures.result()


def true_rate(server: Running, args: argparse.Namespace) -> float:
    return statistics.median(server.drive(TRUTH_S, 0)["rate"] for _ in range(args.rounds))


def compare(label: str, truth: float, said: float, allowed: float) -> bool:
    """`said` is 0 if coztrace has no answer."""
    met = said > 0 and abs(said - truth) <= allowed
    answer = f"{said:12.3f}{said / truth - 1:+8.1%}" if said else f"{'none':>12}{'':8}"
    print(f"{label:44}{truth:12.3f}{answer}{'' if met else '  missed'}", flush=True)
    return met


def compare_latencies(label: str, client: Figures, requests: dict[str, float]) -> Iterator[bool]:
    for figure, key in {"mean": "baseline_ns", "p50": "median_ns", "p99": "p99_ns"}.items():
        yield compare(f"{label}, {figure} in ms", client[figure], (requests.get(key) or 0) / 1e6,
                      MOST_ERROR * client[figure] + LATENCY_ALLOWANCE_MS)


def check_figures(name: str, args: argparse.Namespace) -> Iterator[bool]:
    """The client's figures are those during the recording, and the mean of bare runs around it."""
    with running(SERVICES[name]) as server:
        for pace, rate in {"fixed": FIXED_RATE, "waiting": 0}.items():
            before = server.drive(args.seconds, rate)
            during = record(f"{name}-{pace}", server, args.seconds, rate, args)
            after = server.drive(args.seconds, rate)
            bare = {figure: (before[figure] + after[figure]) / 2 for figure in before}
            points = {point["name"]: point for point in read_report(args.coztrace).get("points", [])}
            for when, client, key in (("during", during, "counted_ns"), ("bare", bare, "baseline_ns")):
                period_ns = points.get("replies", {}).get(key)
                yield compare(f"{name}, {pace}, {when}, replies a second", client["rate"],
                              1e9 / period_ns if period_ns else 0, MOST_RATE_ERROR * client["rate"])
                yield from compare_latencies(f"{name}, {pace}, {when}", client, points.get("requests", {}))


def check_saturation(name: str, args: argparse.Namespace) -> Iterator[bool]:
    with running(SERVICES[name]) as server:
        truth = true_rate(server, args)
        record(f"{name}-half", server, args.seconds, truth / 2, args)
    headroom = read_report(args.coztrace).get("headroom") or {}
    yield compare(f"{name}, saturation rate", truth, headroom.get("saturation_rate") or 0,
                  MOST_ERROR * truth)


def place_of_pool(coztrace: str, size: int) -> str:
    """The name for --workers of the first pool of that size that `--by resource` lists."""
    pools = (result["location"] for result in read_report(coztrace, view="resource")["results"]
             if result["resource"] == "workers" and result["capacity"] == size)
    return re.sub("^workers (in|called) ", "", next(pools, "none"))


def check_pools(name: str, args: argparse.Namespace) -> Iterator[bool]:
    """A predicted rate is the unrecorded one at the recorded size, changed by the predicted gain."""
    pool = POOLS[name]
    with running(pool.service, pool.recorded) as server:
        before = true_rate(server, args)
        record(name, server, args.seconds, 0, args)
    place = place_of_pool(args.coztrace, pool.recorded)
    print(f"{name}: {before:.0f} replies a second with {pool.recorded} in {place}")
    for size in pool.asked:
        with running(pool.service, size) as server:
            truth = true_rate(server, args)
        gain = ask(args.coztrace, "replies", ["--workers", f"{place}={size}"])
        yield compare(f"{name}, replies a second with {size}", truth,
                      before / (1 - gain.value / 100) if gain else 0, MOST_ERROR * truth)


def check_reports(name: str, args: argparse.Namespace) -> Iterator[bool]:
    with running(SERVICES[name]) as server:
        rate = true_rate(server, args) / 2
        record(f"{name}-long", server, args.long_seconds, rate, args)
    print(f"{name}: {args.long_seconds} s at {rate:.0f} a second, {PROFILE.stat().st_size / 1e6:.0f} MB")
    for options in ([], ["--scaling"]):
        start = time.monotonic()
        run([args.coztrace, "report", *options, PROFILE])
        seconds = time.monotonic() - start
        print(f"{' '.join(['report', *options]):44}{seconds:12.2f} s", flush=True)
        yield seconds <= MOST_REPORT_S


CHECKS = {"figures": (check_figures, list(SERVICES)), "saturation": (check_saturation, ["nginx", "redis"]),
          "pools": (check_pools, list(POOLS)), "reports": (check_reports, ["postgres"])}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--coztrace", default="./coztrace", type=program)
    parser.add_argument("--seconds", default=5, type=int, help="of each recording")
    parser.add_argument("--long-seconds", default=60, type=int, help="of the recording for `reports`")
    parser.add_argument("--rounds", default=3, type=int, help="of measuring each true rate")
    parser.add_argument("--keep", type=os.path.abspath, metavar="FOLDER", help="for the profiles")
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("names", nargs="*", help="of servers; default: all that the check has")
    args = parser.parse_args()
    check, names = CHECKS[args.check]
    with scratch_folder():
        os.chown(".", NOBODY, NOBODY)
        run(["cc", "-O2", BENCH / "served" / "load.c", "-o", "load", "-lm"])
        run(["cc", "-O2", "-g", "-pthread", BENCH / "served" / "store.c", "-o", "store"])
        shutil.copy(BENCH / "served" / "shop.py", ".")
        print(f"{'':44}{'measured':>12}{'coztrace':>12}")
        met = [each for name in args.names or names for each in check(name, args)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
