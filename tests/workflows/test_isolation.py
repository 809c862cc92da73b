"""One plugin cannot hurt another, or the command that runs it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import hoverbench as hb
from hoverbench.evaluation.rollout import Pilot
from support import channel, gone, plugin, scores, wait_for, world, write

QUICK = "run paper --episodes 2 --set steps=1 --json"
IMPORTS = {
    "statement": ("__import__('model').VALUE", ""),
    "import_module": ("importlib.import_module('model').VALUE", "import importlib"),
    "own path": ("__import__('model').VALUE", "import sys; sys.path.insert(0, __file__[:-4] + 'lib')"),
}


@pytest.mark.parametrize(("way", "jobs"), [("statement", 1), ("import_module", 2), ("own path", 1)])
def test_each_plugin_keeps_its_own_helper(cli, store, way, jobs):
    value, top = IMPORTS[way]
    for name, number in [("a", 1), ("b", 2), ("c", 40)]:
        write(f"{name}/lib/model.py" if way == "own path" else f"{name}/model.py", f"VALUE = {number}")
    for name in "ab":
        plugin(name, f"xy * 0 + {value}", top=top).rename(f"{name}/{name}.py")
    files, path = ["a/a.py", "b/b.py", channel(value, "c/c.py", top)], list(sys.path)
    line = f"{QUICK} --jobs {jobs} -c a -c b --set radio.channel=fog"
    rows = cli(line, *(f"--plugin={file}" for file in files)).rows
    assert [round(rows[name]["metrics"]["distance_km"]["mean"] / 0.00707) for name in "ab"] == [1, 2]
    # Both the channel and the controller import `model` in one process.
    foggy = world(steps=1, radio__channel__excess_loss_db=41)
    assert rows["a"]["metrics"]["rate_mbps"]["mean"] == pytest.approx(
        scores(foggy, Pilot(hb.per_drone("a", lambda _: (1 / 300, 1 / 300))()), 2, "test")[
            "rate_mbps"
        ].mean(),
        rel=1e-2,
    )
    assert (sys.path, "model" in sys.modules) == (path, False)


def test_a_plugin_that_patches_a_library_changes_no_other_row(cli, store):
    alone = cli(f"{QUICK} -c static --store plain").rows["static"]["metrics"]
    plugin("rude", "setattr(hb.Simulator, 'observe', None) or xy")
    assert cli(f"{QUICK} --jobs 1 --plugin rude.py -c rude -c static").rows["static"]["metrics"] == alone


def test_shadowing_files_and_every_kind_of_printing_leave_the_json_alone(store):
    for name in ("signal", "random", "queue", "json"):
        write(f"{name}.py", "raise SystemExit('shadowed')")
    noise = "(print('a'), os.write(1, b'b'), os.system('echo c'), ctypes.CDLL(None).puts(b'd'))"
    plugin(
        "loud",
        f"xy * 0 + len({noise})",
        top=f"import os, ctypes, atexit; {noise}; atexit.register(print, 'e')",
    )
    command = [sys.executable, "-m", "hoverbench", *QUICK.split(), "--plugin=loud.py", "-cloud", "-csweep"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert [row["status"] for row in json.loads(done.stdout)["results"]] == ["ok", "ok"], done.stderr


@pytest.mark.parametrize(("moves", "cause"), [("ctypes.string_at(0)", "SIGSEGV"), ("os._exit(0)", "exit 0")])
def test_a_crash_fails_its_row_even_as_the_only_job(cli, store, moves, cause):
    done = cli(f"{QUICK} --jobs 1 -c dies --plugin", plugin("dies", moves, top="import os, ctypes"))
    assert (done.code, f"its process died ({cause})" in done.rows["dies"]["error"]) == (1, True)


def test_a_slow_job_is_named_and_the_timeout_ends_it_with_its_subprocess(cli, store, monkeypatch):
    monkeypatch.setattr("hoverbench.evaluation.progress._FIRST_NOTICE_S", 0.1)
    cli(f"{QUICK} -c sweep")
    plugin("slow", "os.system('echo $$ > child; exec sleep 100')", top="import os")
    done = cli(f"{QUICK} -c slow -c sweep --plugin slow.py --timeout 4")
    assert "slow: still running after" in done.err
    assert (done.code, done.rows["sweep"]["status"]) == (1, "ok")
    assert done.rows["slow"]["error"] == "it was still running at the --timeout of 4 s"
    wait_for(lambda: gone([int(Path("child").read_text())]), 10)


def test_a_plugin_gets_its_own_helper_and_not_the_calling_scripts(store):
    write("model.py", "STEP = 0")
    write("b/model.py", "STEP = 100; ONLY_HERE = 1")
    plugin("mover", "xy * 0 + __import__('model').STEP", top="from model import ONLY_HERE").rename(
        "b/mover.py"
    )
    script = """
        import model, hoverbench as hb
        (row,) = hb.run("paper", "mover", plugins=["b/mover.py"], episodes=2)
        assert row["distance_km"] > 1 and __import__("model").STEP == 0
    """
    subprocess.run([sys.executable, write("main.py", script)], check=True)
