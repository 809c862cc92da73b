"""A stored score is served only for the very same job."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from support import CENTROID, TINY, plugin, write

QUICK = "run paper --episodes 5 --jobs 1 --json"
MINE = f"{QUICK} --set steps=2 -c mine --plugin"


def step_m(done):
    """The move along each axis that the controller's score shows."""
    return round(done.rows["mine"]["metrics"]["distance_km"]["mean"] / 0.01414)


def test_a_copied_project_is_scored_on_its_own_files(cli, store):
    write("a/step.txt", "1")
    plugin("mine", "xy * 0 + np.loadtxt(__file__[:-7] + 'step.txt')").rename("a/mine.py")
    assert step_m(cli(MINE, "a/mine.py")) == 1
    write(Path(shutil.copytree("a", "b"), "step.txt"), "2")
    assert step_m(cli(MINE, "b/mine.py")) == 2


def test_a_file_replaced_during_a_run_is_not_credited_with_its_score(cli, store):
    write("step.txt", "1")
    write("next.txt", "2.0")
    swap = "import os; os.path.exists('next.txt') and os.replace('next.txt', 'step.txt')"
    plugin("mine", "xy * 0 + STEP", top=f"STEP = float(open('step.txt').read()); {swap}")
    assert [step_m(cli(MINE, "mine.py")) for _ in range(2)] == [1, 2]


def test_weights_that_a_compiled_library_opens_are_followed(cli, store):
    plugin("mine", "xy * 0 + load_file('w.safetensors')['w']", top="from safetensors.numpy import load_file")
    for step in (1, 2):
        save_file({"w": np.full(1, step)}, "w.safetensors")
        assert step_m(cli(MINE, "mine.py")) == step


def test_a_newer_file_in_a_listed_folder_is_noticed(cli, store):
    plugin("mine", "xy * 0 + np.loadtxt(max(glob.glob('saved/*.txt')))", top="import glob")
    for step in (1, 2):
        write(f"saved/{step}.txt", str(step))
        assert step_m(cli(MINE, "mine.py")) == step
    assert "Reused" in cli(MINE, "mine.py").err


def test_an_edited_helper_from_elsewhere_is_imported_again(cli, store, monkeypatch):
    plugin("mine", "xy * 0 + far_helper.STEP", top="import far_helper")
    for step in (1, 2):
        monkeypatch.syspath_prepend(write("lib/far_helper.py", f"STEP = {step}").parent.resolve())
        assert step_m(cli(MINE, "mine.py")) == step


LEARNER = """
    import os, numpy as np, hoverbench as hb
    class Adder(hb.Trainer):
        steps_per_update = 1
        def __init__(self): self.total, self.step = np.zeros(1), float(open("step.txt").read())
        def update(self, index, progress):
            if index == 1 and os.path.exists("stop"): raise KeyboardInterrupt
            self.total = self.total + self.step
            return {}
        def weights(self): return {"total": self.total}
        state = weights
        def restore(self, state): self.total = state["total"]
    class Mine(hb.Learner):
        name = "mine"
        train_steps: int = 2
        def trainer(self, ground): return Adder()
        def policy(self, mission, weights, rngs): return lambda obs: obs.drone_xy_m * 0 + weights["total"]
    @hb.hookimpl
    def hoverbench_controllers(): return [Mine]
"""


@pytest.mark.parametrize("spoiled", ["step.txt", "mlflow/training/*.safetensors"])
def test_training_starts_afresh_if_its_input_or_checkpoint_was_spoiled(cli, store, spoiled):
    write("mine.py", LEARNER), write("step.txt", "1"), write("stop", "")
    assert cli(MINE, "mine.py", "--seeds=1").code == 130
    Path("stop").unlink()
    next(Path().glob(spoiled)).write_text("30")
    done = cli(MINE, "mine.py", "--seeds=1")
    assert (done.code, "training afresh" in done.err) == (0, True)


@pytest.mark.parametrize("name", ["result.json", "frames.npz"])
def test_a_repeat_mends_a_damaged_row(cli, store, name):
    line = f"{QUICK} -c sweep -c mappo:{TINY} --seeds 1"
    first = cli(line).rows
    for row in first.values():
        path = next(store.glob(f"artifacts/*/{row['run_id']}/artifacts/{name}"))
        path.write_bytes(path.read_bytes()[:99])
    assert ("damaged" in cli("leaderboard").err) == (name == "result.json")
    assert cli(line).code == 0
    assert [row["metrics"] for row in cli("leaderboard --json").rows.values()] == [
        row["metrics"] for row in first.values()
    ]


def test_finished_jobs_are_reused_and_a_repeat_replaces_its_row(cli, store):
    line = f"{QUICK} -c sweep -c mappo:{TINY}"
    first, second = cli(line, "--seeds=1"), cli(line, "--seeds=1")
    assert (second.out, "Reused 2 of 2 jobs" in second.err) == (first.out, True)
    assert [row["metrics"]["served"]["low"] is None for row in first.rows.values()] == [False, True]
    more = cli(line, "--seeds=3")
    assert "Reused 2 of 4 jobs" in more.err
    forced = cli(line, "--force")
    assert "Reused" not in forced.err
    for name, row in cli("leaderboard --json").rows.items():
        assert (row["run_id"], row["metrics"]) == (forced.rows[name]["run_id"], more.rows[name]["metrics"])
        assert row["run_id"] != more.rows[name]["run_id"]
    assert len(json.loads(cli("leaderboard --json").out)["results"]) == 2
    assert not list(store.glob("training/*"))


@pytest.mark.parametrize(
    ("moves", "top", "file", "text"),
    [
        ("xy * 0 + helper.STEP", "import helper", "helper.py", "STEP = {}"),
        ("xy * 0 + outer.deep.STEP", "import outer", "pack/deep.py", "STEP = {}"),
        ("xy * 0 + __import__('helper').STEP", "", "helper.py", "STEP = {}"),
        ("xy * 0 + STEP", "STEP = float(open('step.txt').read())", "step.txt", "{}"),
        ("xy * 0 + np.loadtxt('step.txt')", "", "step.txt", "{}"),
    ],
)
def test_a_changed_helper_or_data_file_reruns_the_job(cli, store, moves, top, file, text):
    write("outer.py", "from pack import deep")
    write("pack/__init__.py", "")
    line, flown = f"{QUICK} --set steps=2 -c mine --plugin {plugin('mine', moves, top=top)}", []
    for step, reused in [(1, False), (1, True), (2, False), (1, True)]:
        write(file, text.format(step))
        done = cli(line)
        assert ("Reused" in done.err) == reused
        flown.append(cli("leaderboard --json").rows["mine"]["metrics"]["distance_km"]["mean"])
    assert flown == pytest.approx([0.01414, 0.01414, 0.02828, 0.01414], rel=0.01)


def test_a_changed_parameter_or_trace_reruns_the_job_and_a_log_does_not(cli, store):
    write("s.yaml", "users: {mobility: {name: trace, path: t.csv}}\nsteps: 2")
    write(
        "c.py",
        CENTROID.replace("        def act", "        open('calls.txt', 'a').write('x')\n        def act"),
    )
    reused = []
    for x, gain in [(100, 1), (100, 1), (100, 2), (900, 2)]:
        write("t.csv", f"id,time,x,y\na,0,{x},50\na,120,50,50")
        reused.append("Reused" in cli(f"run s.yaml --episodes 2 --plugin c.py -c centroid:gain={gain}").err)
    assert reused == [False, True, False, False]
