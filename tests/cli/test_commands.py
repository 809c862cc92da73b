import contextlib
import os
import pty
import subprocess
import sys
import termios

import pytest

from support import plugin


@pytest.mark.parametrize("line", ["--help", "list", "show mappo", "show paper", "run --help"])
def test_light_commands_load_no_heavy_library(line):
    command = [sys.executable, "-X", "importtime", "-m", "hoverbench", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {entry.rpartition("|")[2].strip() for entry in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {
        "torch",
        "stable_baselines3",
        "mlflow",
        "numba",
        "pandas",
        "matplotlib",
        "scipy",
        "pyogrio",
        "pyproj",
        "rasterio",
    }


def test_show_describes_parameters_and_suggests_names(cli):
    line = next(line for line in cli("show mappo").out.splitlines() if line.startswith("width"))
    assert line.split()[1:] == ["64", ">=", "1,", "<=", "4096", "Units", "in", "each", "hidden", "layer."]
    assert "count: 3" in cli("show paper --set drones.count=3").out
    assert "did you mean 'planner'" in cli("show planer").err


def test_on_a_terminal_slow_jobs_get_bars_and_the_table_fits(store):
    plugin("slow_controller_with_a_very_long_name", "time.sleep(0.01) or 0 * xy", top="import time")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 90))
    line = "-m hoverbench run paper --episodes 2 --set steps=20 --plugin {0}.py -c {0}".format(
        "slow_controller_with_a_very_long_name"
    )
    with subprocess.Popen(
        [sys.executable, *line.split()], stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # which marks the end
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    table = shown.decode().partition("rank  ")[2].partition("Ranked by")[0].splitlines()
    assert (b"0 of 1 jobs done" in shown, len(table) > 2, max(map(len, table)) <= 90) == (True, True, True)
