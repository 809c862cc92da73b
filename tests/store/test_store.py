import contextlib
import errno
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import threading
from pathlib import Path

import pytest
from mlflow import MlflowClient

from hoverbench.store.connection import Connection
from support import ROOT, TINY, adder, world, write

QUICK = "run paper --episodes 4 --jobs 1 --json"


def test_a_run_holds_everything_with_its_seeds_beneath_it(cli, store):
    subprocess.run(
        "git init -q && git -c user.name=t -c user.email=t@example.org commit -qm m --allow-empty",
        shell=True,
        check=True,
    )
    (row,) = cli(f"{QUICK} --seeds 2 -c mappo:{TINY}").rows.values()
    client = MlflowClient(f"sqlite:///{store}/mlflow.db")
    summary = client.get_run(row["run_id"])
    tags, metrics, params = summary.data.tags, summary.data.metrics, summary.data.params
    assert (
        tags["mlflow.source.git.commit"]
        == subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    )
    assert (params["controller.train_steps"], params["drones.count"], "version.torch" in tags) == (
        "960",
        "5",
        True,
    )
    for name in ("coverage", "energy_kj", "reward"):
        assert metrics[name] == pytest.approx(row["metrics"][name]["mean"], rel=1e-3)
        assert [point.step for point in client.get_metric_history(row["run_id"], f"mission/{name}")] == list(
            range(1, 61)
        )
    assert sum(p.value for p in client.get_metric_history(row["run_id"], "mission/reward")) == pytest.approx(
        row["metrics"]["reward"]["mean"]
    )
    folder = Path(client.download_artifacts(row["run_id"], "", "."))
    assert len((folder / "episodes.csv").read_text().splitlines()) == 1 + 2 * 4
    assert world(folder / "scenario.yaml").fingerprint == row["fingerprint"]
    assert {"replay.html", "trajectories.png"} <= {path.name for path in folder.iterdir()}
    seeds = client.search_runs([summary.info.experiment_id], f"tags.mlflow.parentRunId = '{row['run_id']}'")
    assert len(seeds) == 2
    for seed in seeds:
        assert len(client.get_metric_history(seed.info.run_id, "training/validation_reward")) == 4
        assert "checkpoint.safetensors" in {file.path for file in client.list_artifacts(seed.info.run_id)}


def test_a_moved_store_opens_with_its_artifacts(cli, store):
    before = cli(f"{QUICK} -c sweep")
    shutil.move(store, "moved here")
    assert cli("leaderboard --json --store", "moved here").out == before.out
    files = Connection("moved here", write=False).client.list_artifacts(before.rows["sweep"]["run_id"])
    assert "replay.html" in {file.path for file in files}
    assert "Reused 1 of 2" in cli(f"{QUICK} -c sweep -c static --store", "moved here").err
    assert not store.exists()


def test_odd_names_of_parameters_and_curves_are_kept_apart(cli, store):
    source = (
        adder(1)
        .read_text()
        .replace("return {}", "return {'loss/a': 1, 'loss.a': 2, 'x (J)': 3, 'x [J]': 4, '../up': 5}")
    )
    write(
        "mine.py",
        source.replace(
            "    train_steps", "    weigh: dict = {'energy (kJ)': 1, 'energy [kJ]': 2}\n    train_steps"
        ),
    )
    row = cli(f"{QUICK} --seeds 1 --plugin mine.py -c mine").rows["mine"]
    data = Connection(store, write=False).client.get_run(row["run_id"]).data
    assert sorted(value for key, value in data.params.items() if "weigh." in key) == ["1", "2"]
    curves = {
        key: value
        for key, value in data.metrics.items()
        if key.startswith("training") and "_s" not in key and "valid" not in key
    }
    assert (curves["training/loss/a"], sorted(curves.values())) == (1, [1, 2, 3, 4, 5])


def test_a_command_waits_for_another_programs_lock(cli, store):
    with contextlib.closing(sqlite3.connect(store / "mlflow.db", check_same_thread=False)) as other:
        other.execute("BEGIN EXCLUSIVE")
        threading.Timer(6, other.rollback).start()
        assert cli(f"{QUICK} -c sweep").code == 0


def test_a_deleted_experiment_starts_afresh(cli, store):
    client = Connection(store, write=False).client
    client.delete_experiment(
        client.get_run(cli(f"{QUICK} -c sweep").rows["sweep"]["run_id"]).info.experiment_id
    )
    cli(f"{QUICK} -c static")
    assert list(cli("leaderboard --json").rows) == ["static"]


def test_a_full_disk_loses_no_training_and_leaves_no_row(cli, store, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    line = f"{QUICK} --seeds 1 -c mappo:{TINY}"
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifacts", full)
        done = cli(line)
    assert done.code == 2
    assert "No space left on device. The finished training is kept in" in done.err
    assert cli("leaderboard --json").rows == {}
    monkeypatch.setattr("hoverbench_plugins.controllers.mappo.Mappo.trainer", full)
    assert cli(line).code == 0


def test_unusable_stores_get_one_message(cli, store, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        server = f"http://me:secret@127.0.0.1:{unheard.getsockname()[1]}"
        Path("junk").mkdir()
        Path("junk/mlflow.db").write_text("not SQLite" * 100)
        Path("file").touch()
        for line, cause in [
            (f"{QUICK} --store {server}", "cannot be reached"),
            (f"{QUICK} --store junk", "not a database"),
            (f"{QUICK} --store file", "cannot be used"),
            ("leaderboard --store nowhere", "there is no store"),
        ]:
            done = cli(line)
            assert (done.code, done.err.count("\n"), cause in done.err, "secret" in done.err) == (
                2,
                1,
                True,
                False,
            )
    cli(f"{QUICK} -c sweep")
    monkeypatch.setattr(os, "access", lambda *_: False)  # permission bits do not bind root
    assert "read-only" in cli(f"{QUICK} -c static").err
    assert list(cli("leaderboard --json").rows) == ["sweep"]


def test_a_busy_port_gets_one_message(cli, store):
    cli(f"{QUICK} -c sweep")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = cli(f"ui --port {busy.getsockname()[1]}")
    assert (done.code, "is busy" in done.err) == (2, True)


def test_mlflow_run_starts_the_project(cli, store, monkeypatch):
    Path("s.yaml").write_text("controllers: [sweep]\nevaluation: {episodes: 2}")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store}/mlflow.db")
    subprocess.run(
        [
            "mlflow",
            "run",
            ROOT / "mlflow",
            "--env-manager=local",
            "-P",
            f"scenario={Path('s.yaml').resolve()}",
        ],
        check=True,
    )
    assert [row["controller"] for row in json.loads(cli("leaderboard --json").out)["results"]] == ["sweep"]
