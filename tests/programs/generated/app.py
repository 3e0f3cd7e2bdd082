"""Spends about half a second of processor time in scramble()."""
import os
import time


def scramble(x: int) -> int:
    for _ in range(20000):
        x = (x * 1103515245 + 12345) & 0xFFFFFFFF
    return x


def serve() -> None:
    while time.process_time() < 0.5:
        scramble(1)


print(os.getpid())
serve()
