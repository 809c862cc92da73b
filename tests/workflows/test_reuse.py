"""Nothing stale is served, and no training is repeated without need."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import TINY, adder, plugin, write

QUICK = "run paper --episodes 5 --jobs 1 --json"
MINE = f"{QUICK} --set steps=2 -c mine --plugin mine.py"


def step_m(done):
    """The move along each axis that the controller's score shows."""
    return round(done.rows["mine"]["metrics"]["distance_km"]["mean"] / 0.01414)


def trainings():
    """How many have run to their end since the last call."""
    count = len(Path("trained.log").read_text()) if Path("trained.log").exists() else 0
    Path("trained.log").unlink(missing_ok=True)
    return count


def test_someone_elses_controller_is_scored_again_whatever_it_reads(cli, store, monkeypatch):
    monkeypatch.syspath_prepend(Path("lib").resolve())
    inputs = (
        "float(os.environ['STEP']) + np.memmap('w.bin', 'f8', 'r') + 4 * os.path.exists('late') + far.STEP"
    )
    plugin("mine", f"xy * 0 + {inputs}", top="import os, far")
    for step in (0, 1):
        monkeypatch.setenv("STEP", str(step))
        np.full(1, 2.0 * step).tofile("w.bin")
        write("lib/far.py", f"STEP = {8 * step}")
        done = cli(MINE)
        assert (step_m(done), "Reused" in done.err) == (15 * step, False)
        write("late", "")
    assert step_m(cli("leaderboard --json")) == 15


def test_training_is_reused_until_something_that_it_depends_on_changes(cli, store, monkeypatch):
    line, source = f"{MINE} --seeds 1", adder("float(os.environ['STEP'])").read_text()
    monkeypatch.setenv("STEP", "1")
    assert (step_m(cli(line)), trainings()) == (2, 1)
    write("mine.py", f'"""Now documented."""\n# and commented\n{source}')
    assert (step_m(cli(line, "--episodes=7")), trainings()) == (2, 0)
    monkeypatch.setenv("STEP", "2")  # no key sees this; the first update does
    assert (step_m(cli(line)), trainings()) == (4, 1)
    write("mine.py", source.replace("self.total + self.step", "self.total + self.step * (1 + index)"))
    assert (step_m(cli(line)), trainings()) == (6, 1)


def test_training_is_repeated_for_a_declared_file_or_an_indirect_dependency(cli, store):
    def install(name, version, requires=""):
        write(f"site/{name}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n{requires}")
        write(f"site/{name}.dist-info/top_level.txt", name)

    from hoverbench.components.source import library_versions

    with pytest.MonkeyPatch.context() as patch:
        (
            install("outer", 1, "Requires-Dist: inner>=1\nRequires-Dist: pytest; extra == 'test'"),
            install("inner", 2),
        )
        patch.syspath_prepend("site")
        assert library_versions(["outer"]) == {"outer": "1", "inner": "2"}
    source = adder("1").read_text().replace('name = "mine"', 'name = "mine"; data_files = ["late/*.txt"]')
    write("mine.py", source)
    assert "there is no late/*.txt" in cli(MINE).err
    for text, expected in [("a", 1), ("a", 0), ("b", 1)]:
        write("late/schedule.txt", text)
        assert (cli(MINE, "--seeds=1").code, trainings()) == (0, expected)


@pytest.mark.parametrize("spoiled", ["step.txt", "mlflow/training/*.safetensors"])
def test_unfinished_training_starts_afresh_if_its_input_or_checkpoint_was_spoiled(cli, store, spoiled):
    adder("float(open('step.txt').read())", 2), write("step.txt", "1"), write("stop", "")
    assert cli(MINE, "--seeds=1").code == 1
    Path("stop").unlink()
    next(Path().glob(spoiled)).write_text("3")
    done = cli(MINE, "--seeds=1")
    assert (step_m(done), "training afresh" in done.err) == (3 if spoiled == "step.txt" else 1, True)


def test_fewer_seeds_keep_those_that_still_hold(cli, store, monkeypatch):
    def seeds():
        return cli("leaderboard --json").rows["mine"]["seeds"]

    adder("float(os.environ['STEP'])"), monkeypatch.setenv("STEP", "1")
    cli(MINE, "--seeds=3"), trainings()
    assert (cli(MINE, "--seeds=1", "--force").code, trainings(), seeds()) == (0, 3, 3)
    monkeypatch.setenv("STEP", "2")
    assert (step_m(cli(MINE, "--seeds=1")), trainings(), seeds()) == (4, 1, 1)


def test_a_built_in_learner_is_not_trained_again_for_other_episodes_or_fewer_seeds(cli, store, monkeypatch):
    line = f"{QUICK} -c mappo:{TINY}"
    (first,) = cli(line, "--seeds=2").rows.values()
    monkeypatch.setattr("hoverbench_plugins.controllers.mappo.Mappo.trainer", None)
    assert list(cli(line, "--seeds=1").rows.values()) == [first]
    assert cli(line, "--seeds=2", "--episodes=9").code == 0
    assert cli(line, "--seeds=1", "--set=evaluation.seed=1").code == 1


@pytest.mark.parametrize(
    "helper",
    [
        "import hoverbench as hb\n@hb.kernel\ndef speed(): return {}",
        "SPEED = {}",
        "import numpy\nSPEED = numpy.full(1, {})",
    ],
)
def test_an_edit_beneath_a_kernel_is_compiled(cli, store, helper):
    used = "helper.speed()" if "kernel" in helper else "helper.SPEED"
    source = plugin("mine", "moves(xy)", top="import helper").read_text()
    write("mine.py", f"{source}\n@hb.kernel\ndef moves(xy): return xy * 0 + {used}")
    for step in (1, 2):
        write("helper.py", helper.format(step))
        assert step_m(cli(MINE)) == step
    assert len(list(Path("__pycache__").glob("mine.moves*.nbi"))) == 2, "each version is cached"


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


def test_a_changed_trace_is_another_job(cli, store):
    write("s.yaml", "users: {mobility: {name: trace, path: t.csv}}\nsteps: 2")
    reused = []
    for x in (100, 100, 900):
        write("t.csv", f"id,time,x,y\na,0,{x},50\na,120,50,50")
        reused.append("Reused" in cli("run s.yaml --episodes 2 -c sweep").err)
    assert reused == [False, True, False]


def test_a_helper_that_is_imported_dynamically_counts_as_source(cli, store):
    source = (
        adder("0")
        .read_text()
        .replace("self.total + self.step", "self.total + index * __import__('late').STEP")
    )
    write("mine.py", source)
    served = []
    for step in (100, 100, -100):
        write("late.py", f"STEP = {step}")
        served.append(
            cli("run paper --plugin mine.py -c mine --seeds 1 --episodes 2 --json").rows["mine"]["metrics"][
                "served"
            ]
        )
    assert served[0] == served[1] != served[2]
    assert Path("trained.log").read_text() == "xx"


def test_force_trains_every_seed_of_the_row_again(cli, store):
    adder("1")
    for options in ("--seeds 2", "--seeds 1 --force"):
        assert (
            cli(f"run paper --plugin mine.py -c mine --episodes 2 --json {options}").rows["mine"]["seeds"]
            == 2
        )
    assert Path("trained.log").read_text() == "xxxx"
