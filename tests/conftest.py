import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

import hoverbench.store  # noqa: F401 - switches MLflow's telemetry off before any test imports it
from hoverbench.cli import main
from hoverbench.process import tune_for_short_life
from support import PATH_WITH_VENV

tune_for_short_life()
settings.register_profile(
    "quick", deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
for variable in ("MLFLOW_TRACKING_URI", "DISPLAY", "WAYLAND_DISPLAY"):
    os.environ.pop(variable, None)
# A background job starts with Ctrl-C ignored, and the commands that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["PATH"] = PATH_WITH_VENV


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def blank_database(tmp_path_factory):
    from hoverbench.store.connection import Connection

    return Connection(tmp_path_factory.mktemp("blank"), write=True).database


@pytest.fixture
def store(blank_database, tmp_path):
    """An empty store in the default place. Copying one is quicker than MLflow's migrations."""
    (tmp_path / "mlflow").mkdir()
    shutil.copy(blank_database, tmp_path / "mlflow")
    return tmp_path / "mlflow"


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        import json

        return {row["controller"]: row for row in json.loads(self.out)["results"]}


@pytest.fixture
def cli(capfd):
    """Runs a command line in this process. More words can follow, for those that hold spaces."""

    def call(line, *more):
        capfd.readouterr()
        code = main([*line.split(), *map(str, more)])
        return Finished(code, *capfd.readouterr())

    return call


@pytest.fixture
def spawn():
    """Starts a command line in a process of its own, and ends it after the test."""
    started = []

    def call(line):
        command = [sys.executable, "-m", "hoverbench", *line.split()]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, text=True, start_new_session=True, **pipes))
        return started[-1]

    yield call
    for process in started:
        process.terminate()
        process.wait()
        process.stdout.close()
        process.stderr.close()


@pytest.fixture
def page():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no browser: install Chromium, or set CHROMIUM to its path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        yield browser.new_page(viewport={"width": 1700, "height": 900})
        browser.close()
