import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import hoverbench as hb
from hoverbench.components.source import find_source
from support import CENTROID, ROOT, write


def test_no_folder_shadows_a_real_module():
    assert [path for name in ("platform", "mlflow") if (path := ROOT / name / "__init__.py").exists()] == []


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"]} | {
        "distributed"
    }
    sources = [*ROOT.glob("platform/**/*.py"), *ROOT.glob("plugins/**/*.py")]
    providers = metadata.packages_distributions()
    assert [
        top
        for top in find_source(sources).libraries
        if not declared & set(map(canonicalize_name, providers[top]))
    ] == []


def test_every_public_name_loads():
    assert all(getattr(hb, name) is not None for name in dir(hb))


def test_a_built_wheel_is_whole_and_runs_outside_the_checkout(store):
    for name in ("platform", "plugins", "scenarios"):
        shutil.copytree(
            ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    wanted = {
        path.relative_to(f"source/{top}")
        for top in ("platform", "plugins")
        for path in Path("source", top).rglob("*.*")
    }
    install = [
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target=site",
        "./source",
    ]
    subprocess.run([sys.executable, "-m", *install], check=True)
    assert [path for path in wanted if not Path("site", path).exists()] == []
    assert Path("site/hoverbench_scenarios/studies/paper.yaml").exists()
    write("mine.yaml", "extends: paper\nsteps: 5\ncontrollers: [centroid]")
    command = [
        "site/bin/hoverbench",
        "run",
        "mine.yaml",
        "--json",
        "--plugin",
        write("centroid.py", CENTROID),
    ]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(Path("site").resolve())})
    assert json.loads(printed)["results"][0]["status"] == "ok"
    assert list(Path("site/hoverbench").rglob("*.nbi")), "compiled kernels are cached"
