"""A board ranks only what may be compared, and loses no row."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hoverbench as hb
from hoverbench.evaluation.survey import disagreement, survey
from hoverbench.reports.site.plots import sweep_plots
from hoverbench.reports.style import Palette
from support import CENTROID, TINY, channel, plugin, standing, world, write

QUICK = "run paper --episodes 4 --jobs 1 --json"
FOG = f"{QUICK} --plugin fog.py --set radio.channel=fog"


def statuses(cli, *words):
    return {
        name: (row["status"], row["rank"]) for name, row in cli("leaderboard --json", *words).rows.items()
    }


def test_another_number_of_episodes_is_no_sweep_and_marl_eval_names_the_variants(cli, store):
    for words in ("-c static --episodes 2", "-c sweep --episodes 3"):
        cli(f"run paper --set steps=2 {words}")
    first, second = hb.leaderboard().boards
    assert list(sweep_plots(first, [first, second], None, Palette(["static", "sweep"]))) == []
    assert f"{second.first.fingerprint} is paper [" in cli("leaderboard paper --format marl-eval").err


def test_a_row_of_other_physics_is_outdated_everywhere_until_its_command_refreshes_it(
    cli, store, monkeypatch
):
    channel("float(os.environ['FOG_DB'])")
    for fog_db, name in [(0, "static"), (1e-6, "random")]:
        monkeypatch.setenv("FOG_DB", str(fog_db))
        cli(f"{FOG} -c {name}")
    assert {status for status, _ in statuses(cli).values()} == {"ok"}, "rounding is no change"
    monkeypatch.setenv("FOG_DB", "48")
    cli(f"{FOG} -c sweep")
    assert statuses(cli) == {"sweep": ("ok", 1), "random": ("outdated", None), "static": ("outdated", None)}
    assert statuses(cli, "--sees=local") == {"random": ("outdated", None)}
    for form in ("text", "markdown", "csv", "latex"):
        assert cli(f"leaderboard --format {form}").out.count("its channel model has changed") == 2
    assert "static" not in cli("leaderboard --format marl-eval").out
    assert "outdated" in repr(hb.leaderboard())
    with pytest.raises(hb.InputError, match="static is outdated"):
        hb.leaderboard().difference("sweep", "static")
    shutil.move(store, "other store")
    refresh = cli("leaderboard --json --store", "other store").rows["static"]["refresh"]
    assert cli("", *shlex.split(refresh)[1:]).code == 0
    assert statuses(cli, "--store=other store")["static"] == ("ok", 2)


def test_a_reused_row_becomes_current_again_when_the_physics_returns(cli, store, monkeypatch):
    cli(f"{QUICK} -c static")
    with monkeypatch.context() as patch:
        patch.setattr("hoverbench_plugins.channels.free_space.LIGHT_MPS", 1e7)
        cli(f"{QUICK} -c sweep")
    assert statuses(cli)["static"] == ("outdated", None)
    assert "Reused 1 of 1" in cli(f"{QUICK} -c static").err
    assert statuses(cli) == {"static": ("ok", 1), "sweep": ("outdated", None)}


@pytest.mark.parametrize(
    ("changes", "stage"),
    [
        ({"users__mobility__speed_mps": 0.801}, "mobility"),
        ({"users__demand": {"mean_on_s": 1e4, "mean_off_s": 10}}, "mobility"),
        ({"radio__channel__excess_loss_db": 1.01}, "channel"),
        ({"drones__energy__weight_n": 23.85}, "energy"),
        ({"radio__sinr_threshold_db": 0.1}, "association"),
        ({"reward__energy_weight": 0.11}, "objective"),
        ({"evaluation__episodes": 7}, None),
    ],
)
def test_the_fixed_flight_notices_a_small_change_of_each_stage(changes, stage):
    assert disagreement(survey(world()), survey(world(**changes))) == stage


@pytest.mark.parametrize(
    ("extra_db", "top"),
    [
        ("np.random.normal(size=links.slant_m.shape)", ""),
        ("rng.normal()", "rng = np.random.default_rng(0)"),
        ("AT_IMPORT", "AT_IMPORT = np.random.uniform(0, 30)"),
    ],
)
def test_a_model_that_gives_two_worlds_for_one_seed_is_refused(cli, store, extra_db, top):
    channel(extra_db, top=top)
    done = cli(f"{FOG} -c static -c sweep")
    assert (done.code, "channel 'fog' gave two different worlds" in done.err) == (2, True)
    assert len(statuses(cli)) < 2


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        ("xy.mean(0) - xy", "must be independent"),
        ("xy * 0 + np.median(obs.coverage) * (obs.step > 40)", "must be independent"),
        ("np.random.normal(size=xy.shape)", "only from `rngs`"),
    ],
)
def test_run_fails_a_controller_whose_episodes_are_not_its_own(cli, store, moves, cause):
    row = cli(f"{QUICK} -c mine --plugin", plugin("mine", moves, "global")).rows["mine"]
    assert (row["status"], cause in row["error"]) == ("failed", True)


def test_a_row_from_a_checkpoint_keeps_its_caveats_and_names_its_scenario(cli, store):
    standing([(900, 900), (2000, 100)])
    write("walk.yaml", "users: {mobility: {name: trace, path: standing.csv}}")
    (trained,) = cli(f"run walk.yaml --episodes 4 --jobs 1 --json --seeds 1 -c mappo:{TINY}").rows.values()
    notes = {
        words: next(iter(cli(f"run {words} --json -c mappo:checkpoint={trained['run_id']}").rows.values()))[
            "notes"
        ][1:]
        for words in ("walk.yaml --episodes=3", "walk.yaml --set=drones.count=2", "teams --episodes=2")
    }
    caveats = ["one seed gives no interval", "trained and tested on the same tracks"]
    assert trained["notes"][1:] == caveats
    assert list(notes.values()) == [
        caveats,
        [*caveats, "trained on another scenario: walk [drones.count=5]"],
        [caveats[0], "trained on another scenario: walk"],
    ]


def test_a_failure_stands_beside_the_last_good_score_until_the_next_success(cli, store):
    line = f"{QUICK} -c mine --plugin mine.py"
    plugin("mine", "xy * 0")
    good = cli(line).rows["mine"]
    for fault in ("1 / 0", "{}['key']"):
        plugin("mine", fault)
        assert cli(line).code == 1
    (row,) = json.loads(cli("leaderboard --json").out)["results"]
    assert (row["metrics"], row["rank"], row["later_failure"][:8]) == (good["metrics"], 1, "KeyError")
    assert "a later run failed: KeyError" in cli("leaderboard").out
    plugin("mine", "xy * 0 + 1")
    cli(line)
    assert cli("leaderboard --json").rows["mine"]["notes"] == []


def test_controllers_of_one_name_replace_only_their_owners_rows(cli, store, monkeypatch):
    def run(person, folder, step):
        monkeypatch.setenv("LOGNAME", person)
        write(f"{folder}/mine.py", plugin("mine", f"xy * 0 + {step}").read_text())
        cli(f"{QUICK} --set steps=1 -c mine -c sweep --plugin {folder}/mine.py")
        rows = cli("leaderboard --json").rows
        return {
            name: round(row["metrics"]["distance_km"]["mean"] / 0.00707)
            for name, row in rows.items()
            if name != "sweep"
        }

    assert run("first", "a", 1) == {"mine": 1}
    assert run("second", "a", 2) == {"mine (first)": 1, "mine (second)": 2}
    assert run("first", "a", 3) == {"mine (first)": 3, "mine (second)": 2}
    assert run("first", "b", 4) == {
        "mine (first, a/mine.py)": 3,
        "mine (first, b/mine.py)": 4,
        "mine (second)": 2,
    }


def test_neither_a_sweep_nor_a_copy_relabels_the_plain_board(cli, store):
    write("s.yaml", "steps: 3\nevaluation: {episodes: 2}\ndescription: Mine.")
    write("copy.yaml", "extends: s.yaml\nsteps: 4")
    swept = cli("run s.yaml -c sweep -c static --sweep drones.count=5,4 --jobs 1 --json")
    assert json.loads(swept.out)["results"][0]["settings"] == {"drones.count": 5}
    cli("run copy.yaml -c static --set steps=3")
    boards = hb.leaderboard().boards
    assert [(board.title, board.first.description) for board in boards] == [
        ("s", "Mine."),
        ("s [drones.count=4]", "Mine."),
    ]


@pytest.mark.parametrize(("chance", "from_step"), [(0.1, 0), (1, 100)])
def test_a_change_in_few_episodes_or_late_steps_is_noticed(chance, from_step):
    def physics(loss_db):
        class Rain(type(world().channel)):
            def start(self, mission, rngs):
                times, luck = iter(range(999)), [rng.random() < chance for rng in rngs]

                def gain(links):
                    wet = np.array(luck) & (next(times) >= from_step)
                    return self.gain(mission, links) * hb.gain_from_db(loss_db * wet)[:, None, None]

                return gain

        return survey(replace(world(steps=120, users__count=20), channel=Rain()))

    assert disagreement(physics(0), physics(0)) is None
    assert disagreement(physics(0), physics(10)) == "channel"


def test_a_renamed_file_or_a_new_default_leaves_no_stale_row(cli, store):
    write("old.py", CENTROID)
    cli("run paper --plugin old.py -c centroid:gain=0.5 -c centroid:gain=2 --episodes 2 --jobs 1")
    Path("old.py").unlink()
    write("new.py", CENTROID.replace("= 1.0", "= 0.5"))
    cli("run paper --plugin new.py -c centroid:gain=0.5 --episodes 2 --jobs 1")
    assert sorted(row["controller"] for row in hb.leaderboard()) == ["centroid", "centroid:gain=2"]
