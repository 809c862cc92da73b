"""Notices files that plugin code opens without declaring them, such as a model's weights.

A stored score is reused only while those files are unchanged.
"""

import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import Any

_NOT_THE_USERS = tuple(
    f"{folder}{os.sep}"
    for folder in [
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        *("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share", "/lib"),
    ]
)
_read_by: dict[str, set[str]] = {}
_written: set[str] = set()


def is_installed(path: Path | str) -> bool:
    return str(path).startswith(_NOT_THE_USERS)


def watch(source_files: Iterable[Path]) -> None:
    if not _read_by:
        sys.addaudithook(_on_event)
    for file in source_files:
        _read_by.setdefault(str(file), set())


def files_read(source_files: Iterable[Path]) -> set[Path]:
    """What these modules have read in this process. Files that they also write are logs, not inputs."""
    names = {name for file in source_files for name in _read_by.get(str(file), ())} - _written
    return {Path(name).resolve() for name in names if Path(name).is_file()}


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int):
        return
    name = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
    if is_installed(name) or name.endswith((".nbi", ".nbc")):  # Numba's cache
        return
    if name.endswith(".pyc") and "__pycache__" in name and Path(name).name.count(".") == 2:
        name = importlib.util.source_from_cache(name)
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename not in _read_by:
        frame = frame.f_back
    if frame:
        (_written if arguments[2] & (os.O_WRONLY | os.O_RDWR) else _read_by[frame.f_code.co_filename]).add(
            name
        )
