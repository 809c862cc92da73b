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
    unbroken, landed, stores = rows(f"{LINE} unbroken", folder), 0, ["broken-0"]
    while landed < 20:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        words = [*HOVERBENCH, *LINE.split(), stores[-1]]
        process = subprocess.Popen(words, cwd=folder, start_new_session=True, **quiet)
        time.sleep(RNG.uniform(0.5, 9))
        if process.poll() is not None:  # it finished first, so the next kill gets a new store
            stores.append(f"broken-{len(stores)}")
            continue
        children, landed = psutil.Process(process.pid).children(recursive=True), landed + 1
        kill, sent = RNG.choice(
            [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT)]
        )
        kill(process.pid, sent)
        process.wait(20)
        alive = psutil.wait_procs(children, 10)[1]
        assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE], "an orphan is left"
    for store in stores:
        assert (
            rows(f"{LINE} {store}", folder) == unbroken == rows(f"leaderboard --json --store {store}", folder)
        )
    print(f"{landed} kills on {len(stores)} stores: equal scores, no duplicate row, no orphan.")
