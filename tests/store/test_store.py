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

import psutil
import pytest
from mlflow import MlflowClient

from hoverbench.store.connection import Connection
from support import ROOT, TINY, adder, wait_for, world, write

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


def test_a_tracking_server_works_as_a_store(cli, spawn, store):
    cli(f"{QUICK} -c static")
    server = spawn("ui --port 0")
    address = server.stdout.readline().split("/#")[0]
    processes = psutil.Process(server.pid).children(recursive=True)
    listening = {
        c.laddr.ip for process in processes for c in process.net_connections() if c.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}
    line = f"{QUICK} --set steps=30 -c sweep -c mappo:{TINY} --seeds 1 --store {address}"
    first, second = cli(line), cli(line)
    assert (first.code, second.out, "Reused 2 of 2" in second.err) == (0, first.out, True)
    assert cli(f"leaderboard {first.rows['sweep']['fingerprint']} --json --store {address}").out == first.out
    assert cli(f"ui --store {address}").out.startswith(f"{address}/#/experiments/2/")
    server.terminate()
    wait_for(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes), 30)


def test_the_ui_link_opens_the_ranked_table_and_artifacts_render(cli, spawn, store, page):
    cli(f"{QUICK} -c static")
    rows = cli(
        f"{QUICK} -c static -c sweep -c oracle:rounds=1 -c kmeans -c mappo:{TINY} --seeds 2 --force"
    ).rows
    ranked = [row for row in rows.values() if row["rank"]]
    link = spawn("ui --port 0").stdout.readline().strip()
    page.goto(link)
    page.get_by_text(f"{len(ranked)} matching runs").wait_for(timeout=90_000)
    for index, row in enumerate(ranked):
        shown = " ".join(page.locator(f'[role=row][row-index="{index}"]').all_inner_texts())
        assert row["controller"] in shown
        assert f"{round(row['metrics']['reward']['mean'], 1):g}" in shown
        assert f"{round(row['metrics']['coverage']['mean'], 4):g}" in shown
    page.screenshot(path="leaderboard.png")
    artifacts = f"{link.partition('?')[0]}/{rows['sweep']['run_id']}/artifacts"
    page.goto(f"{artifacts}/replay.html")
    page.frame_locator("iframe").get_by_text("% served").wait_for()
    page.screenshot(path="replay.png")
    page.goto(f"{artifacts}/trajectories.png")
    page.reload()  # the viewer does not follow a change of address by itself
    page.wait_for_function("document.querySelector('img[alt=\"trajectories.png\"]')?.naturalWidth > 400")
    page.screenshot(path="trajectories.png")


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
