import json

import pandas as pd
import pytest

import hoverbench as hb
from support import CENTROID, TINY, plugin, write

QUICK = "run paper --episodes 5 --jobs 1 --json"


def test_run_ranks_logs_and_leaderboard_repeats_it(cli, store):
    done = cli(
        QUICK,
        "-c",
        "static",
        "-c",
        "sweep",
        "-c",
        "oracle:rounds=1",
        "-c",
        "centroid",
        "--plugin",
        write("c.py", CENTROID),
    )
    assert (done.code, list(done.rows)) == (0, ["sweep", "centroid", "static", "oracle:rounds=1"])
    assert [row["rank"] for row in done.rows.values()] == [1, 2, 3, None]
    sweep = done.rows["sweep"]
    assert [sweep[key] for key in ("scenario", "sees", "status", "episodes", "seeds", "bound")] == [
        "paper",
        "global",
        "ok",
        5,
        1,
        200,
    ]
    assert (
        170
        < sweep["metrics"]["served"]["low"]
        < sweep["metrics"]["served"]["mean"]
        < sweep["metrics"]["served"]["high"]
        < 190
    )
    assert json.loads(cli("leaderboard paper --json").out) == json.loads(done.out)
    assert list(cli("leaderboard --json --sees local").rows) == ["centroid"]
    assert next(iter(cli("leaderboard --json --metric energy_kj").rows)) == "static"
    assert "did you mean 'paper'" in cli("leaderboard papr").err


def test_faulty_controllers_fail_their_own_rows(cli, store):
    faults = {
        "raises": ("obs.user_xy_m", 'sees = "global" (raises.py, line 8: return obs.user_xy_m)'),
        "nan": ("xy * np.nan", "NaN"),
        "shape": ("xy[..., 0]", "must have the shape"),
        "peeks": ("xy[:, ::-1] - xy", "other drones' rows"),
        "exits": ("exit(0)", "SystemExit"),
    }
    words = [
        word for name, (moves, _) in faults.items() for word in ("-c", name, "--plugin", plugin(name, moves))
    ]
    done = cli(
        QUICK,
        *words,
        "-c",
        "talks",
        "--plugin",
        plugin("talks", "print('hi') or xy * 0", top="print('hello')"),
    )
    assert (done.code, done.rows["talks"]["status"]) == (1, "ok")
    for name, (_, cause) in faults.items():
        assert (done.rows[name]["status"], done.rows[name]["rank"]) == ("failed", None)
        assert cause in done.rows[name]["error"]
    kept = next(
        store.glob(f"artifacts/*/{done.rows['raises']['run_id']}/artifacts/traceback.txt")
    ).read_text()
    assert 'raises.py", line 8, in act' in kept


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


def test_python_takes_names_classes_and_instances_and_gives_dataframes(store):
    class Drift(hb.Controller):
        name = "drift"
        north_m: float = 0

        def start(self, mission, rngs):
            return lambda obs: obs.drone_xy_m * 0 + (0, self.north_m)

    results = hb.run(
        "paper", ["sweep", Drift, Drift(north_m=9)], sweep={"drones.count": [2, 3]}, episodes=4, jobs=1
    )
    table, episodes = results.to_dataframe(), results.episodes()
    assert set(table["controller"]) == {"sweep", "drift", "drift:north_m=9"}
    assert table.equals(pd.DataFrame(results))
    assert len(episodes) == 2 * 3 * 4
    keys = ["drones.count", "controller"]
    assert episodes.groupby(keys)["reward"].mean().tolist() == pytest.approx(
        table.sort_values(keys)["reward"].tolist()
    )
    stored = hb.leaderboard(results.rows[0].fingerprint)
    assert stored.difference("sweep", "drift").mean == pytest.approx(
        results.rows[0].scores("reward").mean() - results.rows[1].scores("reward").mean()
    )
    with pytest.raises(hb.InputError, match="did you mean 'sweep'"):
        hb.run("paper", ["swep"])


def test_equal_controllers_tie_and_a_renamed_scenario_shares_its_board(cli, store):
    write("renamed.yaml", "extends: paper")
    cli(QUICK, "-c", "static", "-c", "sweep")
    write(
        "twin.py",
        "import hoverbench as hb\nfrom hoverbench_plugins.controllers.sweep import Sweep\n"
        + "class Twin(Sweep): name = 'twin'\n@hb.hookimpl\ndef hoverbench_controllers(): return [Twin]",
    )
    cli(QUICK.replace("paper", "renamed.yaml"), "-c", "twin", "--plugin", "twin.py")
    for name in ("paper", "renamed", "renamed.yaml"):
        assert [(row["rank"], row["tied"]) for row in cli("leaderboard --json", name).rows.values()] == [
            (1, True),
            (1, True),
            (3, False),
        ]
