"""What a reader needs to repeat a run."""

import platform
import subprocess
from importlib import metadata
from typing import Any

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
    versions = {"python": platform.python_version()} | {name: metadata.version(name) for name in _PACKAGES}
    return {"command": command, "versions": versions, "git_commit": _git_commit()}


def _git_commit() -> str:
    """Of the working folder, where the user's own code lives. Empty outside a repository."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=5, check=False).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
