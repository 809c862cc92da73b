"""What users stored with each release opens whole, and its scores stay as they were."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import hoverbench as hb
from support import scores, world

OLD = Path(__file__).parent / "0.1.0"
FINGERPRINTS = json.loads((OLD / "fingerprints.json").read_text())
REWARDS = json.loads((OLD / "checkpoint-rewards.json").read_text())
PLUGINS = [f"--plugin={file}" for file in sorted((OLD / "plugins").glob("*.py"))]


@pytest.fixture
def old_store():
    with tarfile.open(OLD / "store.tar.xz") as archive:
        archive.extractall("mlflow", filter="data")
    return json.loads((OLD / "leaderboard.json").read_text())["results"]


@pytest.mark.parametrize("scenario", FINGERPRINTS)
def test_the_heuristics_keep_every_episodes_scores(scenario):
    tried, frozen = world(scenario), np.load(OLD / "heuristics.npz")
    assert tried.fingerprint == FINGERPRINTS[scenario]
    for name in ("static", "random", "sweep"):
        found = scores(tried, name, tried.scenario.evaluation.episodes, "test")
        metrics = [key.split("/")[2] for key in frozen if key.startswith(f"{scenario}/{name}/")]
        assert len(metrics) == 15
        lost = [metric for metric in metrics if metric.startswith("lost_to_")]
        if (
            scenario == "storm"
        ):  # drones off the air have a cause of their own now, so only the sum is as it was
            metrics = [metric for metric in metrics if metric not in lost]
            unserved = sum(values for key, values in found.items() if key.startswith("lost_to_"))
            assert unserved == pytest.approx(sum(frozen[f"{scenario}/{name}/{m}"] for m in lost), rel=1e-3)
        # Another processor may round a link across the threshold, which moves that episode alone.
        exact = [np.isclose(found[m], frozen[f"{scenario}/{name}/{m}"], rtol=1e-6) for m in metrics]
        assert (~np.all(exact, axis=0)).sum() <= (6 if scenario == "metro" else 3)
        for metric in ("served", "energy_kj", "reward", "rate_mbps", "fairness"):
            assert found[metric] == pytest.approx(frozen[f"{scenario}/{name}/{metric}"], rel=1e-3)


def test_a_store_opens_whole_and_stays_ranked_beside_new_rows(cli, old_store):
    found = {row["run_id"]: row for row in json.loads(cli("leaderboard --json").out)["results"]}
    assert len(found) == len(old_store) == 6
    for old in old_store:
        row = found[old["run_id"]]
        for key in ("scenario", "settings", "fingerprint", "controller", "status", "seeds", "bound"):
            assert row[key] == old[key]
        assert row["metrics"].keys() == old["metrics"].keys()
        for metric, figures in old["metrics"].items():
            assert row["metrics"][metric] == pytest.approx(figures)
    assert cli("run paper --episodes 4 -c random -c old-controller", *PLUGINS).code == 0
    rows = [row for row in hb.leaderboard(old_store[0]["fingerprint"]) if row["status"] != "failed"]
    assert sorted(row["controller"].partition(":")[0] for row in rows if row["rank"]) == [
        "mappo",
        "old-controller",
        "random",
        "static",
        "sweep",
    ]
    assert cli("report").code == 0


def test_a_stored_learner_flies_again_by_its_run_id(cli, old_store):
    old = next(row for row in old_store if row["controller"].startswith("mappo"))
    (row,) = cli(f"run paper --episodes 4 --json --jobs 1 -c mappo:checkpoint={old['run_id']}").rows.values()
    assert row["metrics"]["reward"] == pytest.approx(old["metrics"]["reward"], rel=1e-3)


@pytest.mark.parametrize("name", REWARDS)
def test_a_checkpoint_keeps_its_score(name, store):
    (row,) = hb.run("paper", f"{name}:checkpoint={OLD / name}.safetensors", episodes=4).rows
    assert row.scores("reward")[0] == pytest.approx(REWARDS[name], rel=1e-3)
    assert not any("another" in note for note in row.notes)


def test_a_baseline_passes_with_a_plugin_of_each_kind(cli):
    shutil.copy(OLD / "baseline.json", ".")
    done = cli("regress baseline.json", *PLUGINS)
    assert (done.code, "12 unchanged" in done.out) == (0, True), done.out


def test_a_plugin_of_each_kind_keeps_the_contract(cli):
    assert cli("check", *sorted((OLD / "plugins").glob("*.py"))).code == 0
