import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import REGISTRY, ROOT, TINY, plugin, write

LINE = "regress base.json --jobs 1 --plugin line.py"


def line_controller(lag_m):
    slots = "(xy[..., 0].argsort(1).argsort(1) + 0.5) * 600"
    plugin("line", f"np.dstack([{slots}, xy[..., 1] * 0 + 50 * obs.step + 50 - {lag_m}]) - xy", "global")


def test_the_gate_catches_one_percent_and_reports_improvements(cli):
    line_controller(0)
    assert cli(f"{LINE} --update paper -c line -c static").code == 0
    assert cli(LINE).code == 0
    line_controller(100)
    done = cli(f"{LINE} --junit out/gate.xml --markdown gate.md")
    failures = {
        case.get("name"): case[0].get("message")
        for case in ElementTree.parse("out/gate.xml").iter("testcase")
        if case[0].tag == "failure"
    }
    assert (done.code, failures.keys()) == (1, {"coverage", "reward"})
    assert -1.3 < float(failures["coverage"].split("(")[1].split("%")[0]) < -0.5
    assert "| paper line | coverage | regressed |" in Path("gate.md").read_text()
    assert cli(f"{LINE} --tolerance 0.05").code == 0
    assert cli(f"{LINE} --update").code == 0
    line_controller(0)
    done = cli(LINE)
    assert (done.code, "improved" in done.out, Path("mlflow").exists()) == (0, True, False)


def test_collapsing_missions_fail_the_gate_and_reordered_draws_do_not(cli):
    draws = "np.array([rng.normal(0, 100, (5, 2)) for rng in rngs])"
    line_controller(0), plugin("walk", draws)
    assert cli(f"{LINE} --plugin walk.py --update paper -c line -c walk").code == 0
    line_controller("9000 * np.array([[rng.bit_generator.seed_seq.entropy[4] % 20 == 0] for rng in rngs])")
    plugin("walk", f"{draws}[:, ::-1, ::-1]")
    lines = [line.split() for line in cli(f"{LINE} --plugin walk.py").out.splitlines()]
    assert {words[1]: words[3] for words in lines if words[2] == "reward"} == {
        "line": "regressed",
        "walk": "unchanged",
    }


def test_an_update_keeps_the_other_entries_unless_told_to_replace_them(cli):
    def after(words):
        assert cli(f"regress base.json --jobs 1 --update {words}").code == 0
        return [
            (entry["scenario"], entry["label"])
            for entry in json.loads(Path("base.json").read_text())["entries"]
        ]

    after("paper -c static --episodes 2")
    both = [("paper", "static"), ("teams", "sweep")]
    assert after("teams -c sweep --episodes 2") == after("paper") == after("") == both
    assert after("paper -c random --episodes 2 --replace") == [("paper", "random")]


@pytest.mark.parametrize(
    ("text", "share"),
    [
        ("1%", 0.01),
        ("0.01", 0.01),
        ("0.5 %", 0.005),
        ("0", 0),
        *((bad, None) for bad in ("1", "0.5", "5", "nan", "-1%", "100%", "a")),
    ],
)
def test_a_tolerance_is_a_percentage_or_a_small_share(cli, text, share):
    done = cli("regress base.json --jobs 1 --update paper -c static --episodes 2", f"--tolerance={text}")
    if share is None:
        assert (done.code, "%" in done.err) == (2, True)
    else:
        assert json.loads(Path("base.json").read_text())["tolerance"] == share


def test_a_changed_world_or_missing_controller_is_incomparable(cli, monkeypatch):
    line_controller(0)
    write("s.yaml", "extends: paper\nsteps: 5")
    cli(f"{LINE} --update s.yaml -c line --episodes 3 --set drones.count=4")
    assert "incomparable" in cli("regress base.json").out
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("regress ../base.json --plugin ../line.py").code == 0
    write("../s.yaml", "extends: paper\nsteps: 6")
    done = cli("regress ../base.json --plugin ../line.py")
    assert (done.code, "incomparable  the fingerprint changed: steps was 5, is 6" in done.out) == (1, True)


def test_a_learner_is_gated_on_a_short_training_with_several_seeds(cli):
    cli(f"regress base.json --jobs 1 --update paper --episodes 5 -c mappo:{TINY} --seeds 3")
    cli("regress base.json --jobs 1 --update paper --episodes 5 -c mappo-paper:width=8,epochs=1 --add")
    first, second = json.loads(Path("base.json").read_text())["entries"]
    assert (
        len(first["scores"]["reward"]),
        len(second["scores"]["reward"]),
        second["controller"]["train_steps"],
    ) == (3, 5, 1440)
    assert cli("regress base.json --jobs 1").code == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:200],
        lambda text: "[]",
        lambda text: text.replace('"format": 2', '"format": 3'),
        lambda text: text.replace('"reward":[[', '"reward":[[1,'),
    ],
)
def test_a_damaged_baseline_gets_one_message_and_is_not_overwritten(cli, damage):
    cli("regress base.json --update paper -c static --episodes 2 --jobs 1")
    text = write("base.json", damage(Path("base.json").read_text())).read_text()
    for line in ("regress base.json", "regress base.json --update paper -c static"):
        done = cli(line)
        assert (done.code, done.err.count("\n"), "base.json" in done.err) == (2, 1, True)
    assert Path("base.json").read_text() == text


def test_the_projects_own_baseline_covers_every_controller_and_scenario():
    from hoverbench.scenario.loading import bundled_names

    entries = json.loads((ROOT / "benchmarks/baseline.json").read_text())["entries"]
    assert {entry["controller"]["name"] for entry in entries} == REGISTRY.of_kind("controller").keys()
    assert {entry["scenario"] for entry in entries} == set(bundled_names())
