import subprocess
import sys

import pytest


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
