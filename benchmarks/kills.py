"""Kills one command twenty times at random moments. Its last run must give the scores of an unbroken one."""

import json
import os
import random
import signal
import subprocess
import tempfile
import time

import psutil

from timing import HOVERBENCH

LINE = "run paper -c static -c sweep -c mappo:train_steps=100000 --sweep drones.count=3,4,5 --json --store"
RNG = random.Random(0)


def rows(line, folder):
    printed = subprocess.check_output([*HOVERBENCH, *line.split()], cwd=folder, stderr=subprocess.DEVNULL)
    return sorted(
        (row["fingerprint"], row["controller"], json.dumps(row["metrics"]))
        for row in json.loads(printed)["results"]
    )


signal.signal(signal.SIGINT, signal.default_int_handler)  # or a background job's children would ignore it
with tempfile.TemporaryDirectory() as folder:
    unbroken, landed = rows(f"{LINE} unbroken", folder), 0
    for _ in range(20):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(
            [*HOVERBENCH, *LINE.split(), "broken"], cwd=folder, start_new_session=True, **quiet
        )
        time.sleep(RNG.uniform(0.5, 9))
        if process.poll() is None:
            children, landed = psutil.Process(process.pid).children(recursive=True), landed + 1
            kill, sent = RNG.choice(
                [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT)]
            )
            kill(process.pid, sent)
            process.wait(20)
            alive = psutil.wait_procs(children, 10)[1]
            assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE], (
                "an orphan is left"
            )
    assert rows(f"{LINE} broken", folder) == unbroken == rows("leaderboard --json --store broken", folder)
    print(f"{landed} kills landed before the work was done. Equal scores, no duplicate row, no orphan.")
