"""What the benchmark scripts share."""

import os
import subprocess
import sys
import time

HOVERBENCH = [sys.executable, "-m", "hoverbench"]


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
    """Runs a hoverbench command line, and returns its seconds."""
    started, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if subprocess.call([*HOVERBENCH, *line.split()], cwd=folder, **quiet) != status:
        raise RuntimeError(f"`hoverbench {line}` did not exit with {status}")
    return time.perf_counter() - started


def peak_mb(line, folder):
    """Through a small go-between, since a child starts with its parent's peak."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], capture_output=True); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return (
        int(subprocess.check_output([sys.executable, "-c", script, *HOVERBENCH, *line.split()], cwd=folder))
        / 1024
    )


def show(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    print(f"\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|")
