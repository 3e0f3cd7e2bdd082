#!/usr/bin/env python3
"""Check how narrow the intervals are after a short run of a real program, with no option.

It builds pbzip2 and its library from Debian's source, so apt needs a deb-src line.
"""

import argparse
import random
import sys
import time
from pathlib import Path

from measure import PROFILE, point_at, program, read_report, run, scratch_folder

SECONDS, FUNCTIONS, WIDEST = 5, 5, 6
LIBRARY = ["blocksort", "huffman", "crctable", "randtable", "compress", "decompress", "bzlib"]


def build() -> None:
    run(["apt-get", "source", "pbzip2", "bzip2"])
    library, source = next(Path().glob("bzip2-*/")), next(Path().glob("pbzip2-*/"))
    run(["cc", "-O2", "-g", "-c", *(library / f"{name}.c" for name in LIBRARY)])
    run(["c++", "-O2", "-g", "-w", "-pthread", "-D_FILE_OFFSET_BITS=64", f"-I{library}",
         *source.glob("*.cpp"), *Path().glob("*.o"), "-o", "pbzip2"])


def write_input() -> None:
    """As much text as takes SECONDS to compress."""
    draw = random.Random(1)
    words = ["".join(draw.choices("etaoinshrdlucmfw", k=draw.randint(2, 9))) for _ in range(4000)]
    text = " ".join(draw.choices(words, k=1_500_000))
    Path("text").write_text(text)
    start = time.monotonic()
    run(["./pbzip2", "-p2", "-kf", "text"])
    Path("text").write_text(text * round(SECONDS / (time.monotonic() - start)))


def measure(coztrace: str) -> int:
    build()
    write_input()
    run([coztrace, "-o", PROFILE, "./pbzip2", "-p2", "-kf", "text"])
    results = read_report(coztrace, view="function")["results"][:FUNCTIONS]
    widths = []
    for result in results:
        point = point_at(result, 50) or sys.exit(f"{result['function']} has no gain at 50%")
        gain, low, high = (100 * point[key] for key in ("program_speedup", "low", "high"))
        widths.append(high - low)
        print(f"{result['function']:24}{gain:6.1f} ({low:.1f} to {high:.1f}) {result['basis']}")
    print(f"\npbzip2: {len(results)} functions, the widest interval {max(widths, default=0):.1f} points")
    return int(len(results) < FUNCTIONS or max(widths) >= WIDEST)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coztrace", metavar="PROGRAM", type=program, required=True)
    arguments = parser.parse_args()
    with scratch_folder():
        sys.exit(measure(arguments.coztrace))
