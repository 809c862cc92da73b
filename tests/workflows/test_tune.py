import json

import pytest

import hoverbench as hb
from hoverbench.store.connection import Connection
from support import TINY, write

HOVER = """
    import os, numpy as np, hoverbench as hb
    from pydantic import Field
    class Hover(hb.Controller):
        name = "hover"
        x: float = Field(0.1, ge=0, le=1)
        def start(self, mission, rngs):
            assert self.x < 0.95
            goal_m = [3000 * self.x + float(os.environ.get("SHIFT", 0)), 1000]
            return lambda obs: goal_m - obs.drone_xy_m
    @hb.hookimpl
    def hoverbench_controllers(): return [Hover]
"""
# One crowd at x = 2,100 m, of which a drone serves fewer the further off it is.
CROWD = """
    steps: 10
    users: {mobility: {name: hotspots, sites: [[2100, 1000]], radius_m: 700, teams: 1}}
    drones: {count: 1, capacity: 200, start: [[1500, 1000]], max_move_m: 600}
    radio: {tx_power_dbm: -5}
    evaluation: {episodes: 3}
"""
LINE = "tune crowd.yaml --plugin hover.py -c hover --json --jobs 1 --trials"


def test_a_search_finds_the_optimum_resumes_and_is_noted_but_stays_off_the_board(cli, store, monkeypatch):
    write("hover.py", HOVER)
    write("crowd.yaml", CROWD)
    first, more = json.loads(cli(LINE, 8).out), cli(LINE, 20)
    found = json.loads(more.out)
    assert first["trials"][0]["controller"] == "hover"
    assert (found["trials"][:8], more.err.count("/20]")) == (first["trials"], 12)
    assert found["best"]["parameters"]["x"] == pytest.approx(0.7, abs=0.05)
    assert cli("leaderboard --json").rows == {}
    client = Connection(store, write=False).client
    assert len(client.search_runs([client.get_experiment_by_name("hoverbench tuning").experiment_id])) == 20
    rows = cli(f"run crowd.yaml --plugin hover.py -c hover -c {found['controller']} --json").rows
    assert [row["notes"] for row in rows.values()] == [["tuned on crowd in 20 trials"], []]
    cli(LINE, 2, "--search=x=0.2,0.3")
    rows = cli(f"run crowd.yaml --plugin hover.py -c hover:x=0.5 -c {found['controller']} --json").rows
    assert [row["notes"] for row in rows.values()] == [["tuned on crowd in 22 trials"]] * 2
    monkeypatch.setenv("SHIFT", "600")
    assert "starts afresh" in cli(LINE, 2).err


def test_tuning_flies_no_test_episode_and_no_seed_of_a_leaderboard(store, monkeypatch):
    flown, real = set(), hb.Simulator.observe

    def observe(self, level):
        if level != "oracle":  # which only the check of the physics asks for
            flown.add((self.episodes.split, self.episodes.run))
        return real(self, level)

    monkeypatch.setattr(hb.Simulator, "observe", observe)
    found = hb.tune("paper", f"mappo:{TINY}", search={"gamma": [0.5, 0.9]}, episodes=2, jobs=1)
    assert flown == {("train", 100), ("validation", 0)}
    assert [attempt.parameters for attempt in found.attempts] == [{"gamma": 0.9}, {"gamma": 0.5}]


def test_the_number_of_processes_does_not_change_a_search(cli, store):
    line = "tune teams -c kmeans --episodes 2 --set steps=9 --trials 12 --json --jobs"
    assert cli(line, 1).out == cli(line, 2, "--store=other").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-c sweep", "no free parameter"),
        ("-c kmeans --search loyalti=0..1", "did you mean 'loyalty'"),
        ("-c kmeans --search loyalty=1..0", "lower number first"),
        ("-c kmeans --search loyalty=0..2", "above the limit of 1"),
        ("-c kmeans --search rounds=1.5..9", "valid integer"),
        ("-c kmeans:rounds=3 --search rounds=1..9", "already sets it"),
        ("-c kmeans --trials 0", "--trials must be"),
        ("", "one controller"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(cli, words, cause, tmp_path):
    done = cli(f"tune paper {words}")
    assert (done.code, cause in done.err, (tmp_path / "mlflow").exists()) == (2, True, False), done.err
