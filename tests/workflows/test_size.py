import json
from pathlib import Path

import numpy as np
import pytest

from hoverbench.workflows.size import spares_needed
from support import write

CORNERS = [(300, 300), (2700, 400), (1500, 2700)]


def sized(cli, points, settings, words=""):
    rows = [f"{n},{t},{x + n % 10},{y}" for n, (x, y) in enumerate(points) for t in (0, 9000)]
    write("users.csv", "\n".join(["id,time,x,y", *rows]))
    write("site.yaml", f"steps: 8\nusers: {{mobility: {{name: trace, path: users.csv}}}}\n{settings}")
    done = cli(
        f"size site.yaml --coverage 0.95 --episodes 20 --jobs 1 --set drones.max_move_m=5000 --json {words}"
    )
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_separate_clusters_need_one_drone_each(cli):
    answer = sized(cli, CORNERS * 10, "radio: {tx_power_dbm: -10}")
    assert (answer["drones"], answer["limit"], answer["best"]["share_met"]["mean"]) == (3, None, 1)
    assert (
        answer["models"].items()
        >= {"mobility": "trace", "channel": "free-space", "energy": "multirotor"}.items()
    )
    assert Path(answer["plot"]).read_bytes().startswith(b"\x89PNG")


def test_capacity_sets_the_fleet_when_frequencies_are_searched(cli):
    answer = sized(
        cli, CORNERS[:1] * 38, "drones: {capacity: 10}\nradio: {sinr_threshold_db: 20}", "--frequencies 1,8"
    )
    assert (answer["drones"], answer["best"]["frequencies"]) == (4, 8)


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ("drones: {capacity: 5}\nradio: {frequencies: 8}", "capacity"),
        ("drones: {capacity: 10}\nradio: {sinr_threshold_db: 45, tx_power_dbm: 60}", "interference"),
        ("drones: {altitude_m: 2000}\nradio: {tx_power_dbm: -10}", "range"),
    ],
)
def test_an_unreachable_target_names_its_limit(cli, settings, limit):
    answer = sized(cli, CORNERS * 10, settings, "--max-drones 4")
    assert (answer["drones"], answer["limit"]) == (None, limit)
    assert answer["best"]["coverage"]["mean"] < 0.95


def test_the_answer_in_words(cli):
    done = cli("size paper --coverage 0.7 -c sweep --jobs 1 --recharge-min 10")
    assert "4 drones in the air for 70% coverage in 95% of missions" in done.out
    assert "spare drones             4, if a recharge takes 10 min" in done.out
    assert "--coverage is a share" in cli("size paper --coverage 90").err
    assert "takes one scenario" in cli("size suite --coverage 0.9").err


def test_spares_by_hand():
    swaps = np.array([10, 10, 12, 20, 21, 40])
    assert [spares_needed(swaps, steps) for steps in (1, 10, 11, 100)] == [2, 3, 4, 6]
    assert spares_needed(swaps[:0], 5) == 0
