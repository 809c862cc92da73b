import json

import pandas as pd
import pytest

import hoverbench as hb
from hoverbench.results.aggregate import aggregate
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


def test_a_bug_in_a_controllers_check_fails_its_row_alone(cli, store):
    write(
        "c.py", CENTROID.replace("    def start", "    def check(self, mission): mission.oops\n    def start")
    )
    done = cli(f"{QUICK} -c sweep -c centroid --plugin c.py")
    assert (done.code, done.rows["sweep"]["status"], "oops" in done.rows["centroid"]["error"]) == (
        1,
        "ok",
        True,
    )


def test_learners_of_one_seed_tie_and_trial_runs_are_no_extra_scenarios(store):
    learners = [f"mappo:{TINY}", f"mappo:{TINY},learning_rate=1e-9"]
    hb.run("paper", learners, sweep={"evaluation.episodes": [30, 31]}, seeds=1, jobs=1)
    results = hb.leaderboard()
    assert {(row["rank"], row["rank_worst"]) for row in results} == {(1, 2)}
    assert repr(results).count(" 1-2 ") == 4
    assert results.boards[0].places[1].behind.bounds is None
    assert aggregate(results) is None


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
        assert [
            (row["rank"], row["rank_worst"]) for row in cli("leaderboard --json", name).rows.values()
        ] == [
            (1, 2),
            (1, 2),
            (3, 3),
        ]


def test_a_class_cannot_take_a_built_ins_row():
    class Impostor(hb.Controller):
        name = "sweep"

        def start(self, mission, rngs):
            return lambda obs: obs.drone_xy_m * 0

    with pytest.raises(hb.InputError, match=r"'sweep' is taken twice: by hoverbench .*Impostor"):
        hb.run("paper", Impostor)


def test_boards_of_an_edited_file_say_what_differs_and_unreal_fleets_get_a_warning(cli, store):
    for step_s in (60, 1):
        done = cli("run --episodes 2 -c sweep", write("v.yaml", f"steps: 2\nstep_s: {step_s}"))
        assert ("set drones.max_move_m to at most 10" in done.err) == (step_s == 1)
    titles = [line for line in cli("leaderboard v.yaml").out.splitlines() if line.startswith("v ")]
    assert titles == [f"v [evaluation.episodes=2, step_s={step_s}]" for step_s in (60, 1)]
    assert "shorten step_s" in cli("size paper --coverage 0.5 -c sweep --jobs 1 --set step_s=1200").err


def test_state_on_self_is_explained(cli):
    done = cli(
        "check", write("c.py", CENTROID.replace("        def act", "        self.seen = 0\n        def act"))
    )
    assert (
        "self.seen cannot be set: parameters are frozen, so keep state inside start() (c.py, line 10"
        in done.out
    )
