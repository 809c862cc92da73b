import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from support import write


@pytest.mark.parametrize(
    ("kind", "choice"),
    [
        ("controller", "-c my-{}"),
        ("learner", "-c my-{}:train_steps=8000 --seeds 1"),
        ("mobility", "-c sweep --set users.mobility=my-{}"),
        ("channel", "-c sweep --set radio.channel=my-{}"),
        ("energy", "-c sweep --set drones.energy=my-{}"),
    ],
)
def test_a_new_package_installs_passes_its_tests_checks_runs_and_gates(cli, store, monkeypatch, kind, choice):
    monkeypatch.setattr("hoverbench.evaluation.dispatch.cores", lambda: 1)
    name, python = f"my-{kind}", [sys.executable, "-m"]
    assert cli(f"new {kind} {name}").code == 0
    subprocess.run(
        [*python, "pip", "install", "-q", "--no-index", "--no-build-isolation", "--target=site", f"./{name}"],
        check=True,
    )
    subprocess.run([*python, "pytest", "-q", "-p", "no:hypothesispytest"], cwd=name, check=True)
    monkeypatch.syspath_prepend("site")
    assert name in cli("list").out
    assert cli(f"check {name}").code == 0
    assert cli(f"run paper --episodes 2 {choice.format(kind)}").code == 0
    assert cli(f"regress {name}/baseline.json").code == 0
    steps = yaml.safe_load(Path(name, ".github/workflows/ci.yml").read_text())["jobs"]["gate"]["steps"]
    assert any(step.get("run", "").startswith("hoverbench regress baseline.json") for step in steps)
    assert "${{" not in str(steps), "a pull request from a fork gets no variables or secrets"
    assert f"numba=={metadata.version('numba')}\n" in Path(name, "requirements-ci.txt").read_text()


@pytest.mark.parametrize(
    ("name", "cause"), [("../up", "cannot name"), ("sweep", "is taken"), ("here", "exists already")]
)
def test_new_overwrites_nothing(cli, name, cause):
    write("here/notes.txt", "mine")
    done = cli("new controller", name)
    assert (done.code, cause in done.err, [path.name for path in Path().rglob("*")]) == (
        2,
        True,
        ["here", "notes.txt"],
    )
