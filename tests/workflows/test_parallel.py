import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from support import TINY, gone, plugin, wait_for, write

LONG = "mappo:train_steps=9600,episodes=4,minibatch=120,validations=40,validation_episodes=1"


def metrics(text):
    return [(row["controller"], row["settings"], row["metrics"]) for row in json.loads(text)["results"]]


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": "scratch"}
    with LocalCluster(n_workers=0, threads_per_worker=1, silence_logs=50, **options) as started:
        yield started


def test_one_job_two_jobs_and_dask_agree_with_no_shared_disk(cli, store, cluster, monkeypatch):
    from hoverbench.evaluation.executors import DaskCluster

    write("project/helper.py", "STEP = 3")
    write("project/t.csv", "id,time,x,y\na,0,100,100\na,3600,900,2000\nb,0,2000,50\nb,3000,1500,500")
    write("project/s.yaml", "users: {mobility: {name: trace, path: t.csv}}")
    write("project/weights/w.txt", "2")
    source = plugin(
        "mine", "xy * 0 + helper.STEP + np.loadtxt(__file__[:-7] + 'weights/w.txt')", top="import helper"
    ).read_text()
    write("project/mine.py", source.replace("    sees", "    data_files = ['weights']\n    sees"))
    line = f"run project/s.yaml --plugin project/mine.py -c mine -c mappo:{TINY}"
    line += " --sweep drones.count=1,2 --seeds 2 --episodes 3 --json --force"
    one, two = cli(line, "--jobs=1"), cli(line, "--jobs=2")
    assert (one.code, metrics(one.out)) == (0, metrics(two.out))

    # The workers start only after the files have been hidden, so they can have them from the job alone.
    submit, submitted = DaskCluster.submit, []

    def submit_then_hide(self, *job):
        submitted.append(submit(self, *job))
        if len(submitted) == 6:
            Path("project").rename("hidden")
            cluster.scale(2)
        return submitted[-1]

    monkeypatch.setattr(DaskCluster, "submit", submit_then_hide)
    remote = cli(line, "--cluster", cluster.scheduler_address)
    assert remote.code == 0, remote.err
    assert metrics(remote.out) == metrics(one.out)
    assert len(list(store.rglob("checkpoint.safetensors"))) == 3 * 4


def test_a_cluster_explains_a_missing_file_obeys_ctrl_c_and_may_be_lost(cli, spawn, store, cluster):
    cluster.scale(1)
    line = f"run paper --episodes 2 --json --cluster {cluster.scheduler_address} -c mine --plugin mine.py"
    write("w.txt", "1"), plugin("mine", "xy * np.loadtxt('w.txt')")
    assert 'data_files = ["weights.npy"]' in cli(line).rows["mine"]["error"]

    marker = Path("running").resolve()
    plugin("mine", f"os.system('echo $PPID > {marker}; sleep 100')", top="import os")
    for stop, code in [
        (lambda process: process.send_signal(signal.SIGINT), 130),
        (lambda _: cluster.close(), 2),
    ]:
        marker.unlink(missing_ok=True)
        process = spawn(line)
        job = int(wait_for(lambda: marker.exists() and marker.read_text()))
        stop(process)
        _, err = process.communicate(timeout=60)
        assert (process.returncode, "Traceback" in err) == (code, False), err
        wait_for(lambda job=job: gone([job]), 20)
    assert "the scheduler was lost" in err
    assert "w.txt" in cli("leaderboard --json").rows["mine"]["error"], (
        "the loss is not the controller's failure"
    )


def test_kills_of_worker_and_parent_and_ctrl_c_lose_nothing_and_leave_no_orphan(cli, spawn, store):
    line = f"run paper -c sweep -c {LONG} --seeds 2 --episodes 4 --json --jobs 2"
    shutil.copytree(store, "unbroken")
    expected = metrics(cli(line, "--store=unbroken", "--jobs=1").out)

    def started():
        before = {path.stat().st_mtime_ns for path in store.glob("training/*.safetensors")}
        process = spawn(line)
        wait_for(lambda: {path.stat().st_mtime_ns for path in store.glob("training/*.safetensors")} - before)
        return process, psutil.Process(process.pid).children(recursive=True)

    process, children = started()
    process.kill()
    wait_for(lambda: gone(child.pid for child in children), 20)
    assert set(cli("leaderboard --json").rows) <= {"sweep"}

    process, children = started()
    os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (130, False), err
    wait_for(lambda: gone(child.pid for child in children), 20)

    process, children = started()
    max(children, key=lambda child: child.memory_info().rss).kill()
    out, err = process.communicate()
    assert (process.returncode, "resuming from its checkpoint" in err) == (0, True), err
    assert metrics(out) == expected == metrics(cli("leaderboard --json").out)


def test_four_commands_share_a_new_store(cli, spawn):
    names = ["static", "sweep", "sweep", "random"]
    processes = [spawn(f"run paper --episodes 3 -c {name} --store new?store") for name in names]
    assert [process.communicate()[1] for process in processes if process.wait()] == []
    assert sorted(name for name, *_ in metrics(cli("leaderboard --json --store new?store").out)) == sorted(
        set(names)
    )
    assert Path("new?store/mlflow.db").exists()


@pytest.mark.parametrize(
    "words", ["--jobs 0", "--timeout 0", "--seeds 0", "--seeds 101", "--cluster no://where"]
)
def test_bad_run_options_are_refused_before_a_store_is_made(cli, words):
    done = cli(f"run paper {words}")
    assert (done.code, words.split()[0] in done.err, Path("mlflow").exists()) == (2, True, False)
