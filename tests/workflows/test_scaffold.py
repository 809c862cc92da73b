import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from support import write

CHOICES = {
    "controller": "-c my-controller",
    "learner": "-c my-learner:train_steps=8000,validations=1 --seeds 1",
    "mobility": "--set users.mobility=my-mobility",
    "channel": "--set radio.channel=my-channel",
    "energy": "--set drones.energy=my-energy",
}


def test_new_packages_install_pass_their_tests_check_run_together_and_gate(cli, store, monkeypatch):
    monkeypatch.setattr("hoverbench.evaluation.dispatch.cores", lambda: 1)
    monkeypatch.setattr("hoverbench.workflows.gate.regress.SEEDS", 2)
    names, python = [f"my-{kind}" for kind in CHOICES], [sys.executable, "-m"]
    for kind, name in zip(CHOICES, names, strict=True):
        assert cli(f"new {kind} {name}").code == 0
    folders = [f"./{name}" for name in names]
    subprocess.run(
        [*python, "pip", "install", "-q", "--no-index", "--no-build-isolation", "--target=site", *folders],
        check=True,
    )
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))
    subprocess.run([*python, "pytest", "-q", "-p", "no:hypothesispytest", *folders], check=True)
    monkeypatch.syspath_prepend("site")
    listed = cli("list").out
    for name in names:
        assert name in listed
        assert cli(f"check {name}").code == 0
        assert cli(f"regress {name}/baseline.json").code == 0
    assert cli("run paper --episodes 2", *" ".join(CHOICES.values()).split()).code == 0
    for name in names:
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
