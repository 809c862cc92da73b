"""What a reader needs to repeat a run."""

import os
import platform
import shlex
import subprocess
from typing import Any

from hoverbench.components.registry import Registry
from hoverbench.components.source import version_of
from hoverbench.running.grid import Cell
from hoverbench.scenario.options import spell

_PACKAGES = (
    "hoverbench",
    "numpy",
    "numba",
    "torch",
    "stable-baselines3",
    "supersuit",
    "pettingzoo",
    "mlflow",
)


def provenance(command: str) -> dict[str, Any]:
    versions = {"python": platform.python_version()} | {name: version_of(name) for name in _PACKAGES}
    return {"command": command, "versions": versions, "git_commit": _git_commit()}


def cell_command(cell: Cell, registry: Registry, seeds: int) -> str:
    """What scores this one row again, from the present working folder."""
    parts = (cell.controller, *cell.world.models)
    if any(type(part) in registry.in_memory for part in parts):
        return "the call of hb.run that made it"
    plugins = (registry.plugins.get(type(part)) for part in parts)
    files = dict.fromkeys(os.path.relpath(plugin.file) for plugin in plugins if plugin and plugin.file)
    words = [
        cell.reference,
        *(f"--plugin={file}" for file in files),
        *(f"--set={key}={spell(value)}" for key, value in cell.settings.items()),
        *("-c", cell.choice),
        *([f"--seeds={seeds}"] if cell.trains else []),
    ]
    return shlex.join(["hoverbench", "run", *words])


def _git_commit() -> str:
    """Of the working folder, where the user's own code lives. Empty outside a repository."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=5, check=False).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
