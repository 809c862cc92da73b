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

from hoverbench.files import digest, file_digest

_NOT_THE_USERS = tuple(
    f"{folder}{os.sep}"
    for folder in [
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        *("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share", "/lib"),
    ]
)
_read_by: dict[str, dict[str, object]] = {}  # by source file: what it opened, and that file's stamp then
_written: set[str] = set()
_PLACE = "(place)"


def is_installed(path: Path | str) -> bool:
    return str(path).startswith(_NOT_THE_USERS)


def watch(source_files: Iterable[Path], *, afresh: bool = False) -> None:
    if not _read_by:
        sys.addaudithook(_on_event)
    for file in map(str, source_files):
        _read_by[file] = {} if afresh else _read_by.get(file, {})


def files_read(source_files: Iterable[Path]) -> dict[Path, bool]:
    """What these modules have read in this process, and whether each file is still as they found it.

    Files that they also write are logs, not inputs.
    """
    opened = {name: stamp for file in source_files for name, stamp in _read_by.get(str(file), {}).items()}
    return {
        Path(name).resolve(): stamp == _stamp(name) for name, stamp in opened.items() if name not in _written
    }


def snapshot(source_files: set[Path], declared: set[Path]) -> dict[str, str]:
    """The digest of each undeclared input, for `still_holds`."""
    found = {
        str(path): _content(path) if intact else "changed while in use"
        for path, intact in files_read(source_files).items()
        if path not in source_files | declared
    }
    return found and found | {_PLACE: _place(source_files)}


def still_holds(known: dict[str, str], source_files: set[Path]) -> bool:
    return all(
        (_place(source_files) if name == _PLACE else _content(Path(name))) == old
        for name, old in known.items()
    )


def _content(path: Path) -> str:
    """Of a folder, the names in it: a plugin may pick the newest file there."""
    return digest(sorted(entry.name for entry in path.iterdir())) if path.is_dir() else file_digest(path)


def _place(source_files: set[Path]) -> str:
    """The same code in another folder, or run from one, may open other files."""
    return digest([str(Path.cwd()), sorted(map(str, source_files))])


def _stamp(name: str) -> object:
    try:
        stat = Path(name).stat()
    except (OSError, ValueError):
        return None
    return stat.st_mtime_ns, stat.st_size


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
        return
    name = os.path.abspath(os.fsdecode(arguments[0] or "."))  # noqa: PTH100
    if is_installed(name + os.sep) or name.endswith((".nbi", ".nbc")):  # Numba's cache
        return
    if name.endswith(".pyc") and "__pycache__" in name and Path(name).name.count(".") == 2:
        name = importlib.util.source_from_cache(name)
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename not in _read_by:
        if event != "open" and (
            "importlib" in frame.f_code.co_filename or "-packages" in frame.f_code.co_filename
        ):
            return  # imports and libraries list folders for reasons of their own
        frame = frame.f_back
    if frame and event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        _written.add(name)
    elif frame and (event != "open" or not Path(name).is_dir()):
        _read_by[frame.f_code.co_filename].setdefault(name, _stamp(name))
