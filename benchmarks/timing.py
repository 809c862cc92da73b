"""What the benchmark scripts share."""

import os
import subprocess
import sys
import time


def use_one_core():
    """Child processes inherit it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def best_s(work, repeats=5):
    """The fastest of several runs, after one that compiles and fills caches."""
    work()
    times_s = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - started)
    return min(times_s)


def command(line, folder, status=0):
    """Runs a hoverbench command line. Returns its seconds and its peak memory in MB."""
    started, words = time.perf_counter(), [sys.executable, "-m", "hoverbench", *line.split()]
    process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ended, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ended) != status:
        raise RuntimeError(f"`hoverbench {line}` did not exit with {status}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def show(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    print(f"\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|")
