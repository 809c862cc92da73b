"""The code behind a plugin: importing a loose file, and finding everything whose change must rerun it."""

import ast
import contextlib
import hashlib
import importlib
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

from hoverbench.components import reads
from hoverbench.files import digest

_CORE = Path(__file__).parent.parent
_STARTED = time.time()
# Compiled libraries open these without Python noticing, so their names in the code are followed.
_OPENED_UNSEEN = (".safetensors", ".onnx", ".h5", ".hdf5", ".parquet", ".so")
BUILT_IN = "hoverbench_plugins"
_loose_folders: list[str] = []


@dataclass(frozen=True)
class Code:
    files: tuple[Path, ...]  # the plugin and its helper modules
    digest: str  # of their content, and so equal on every machine
    libraries: dict[str, int]  # the installed packages that they import, by time of installation


def import_file(path: Path) -> tuple[ModuleType, Code]:
    """Import a loose plugin afresh. Like a script, it can import the modules beside it."""
    # Last on the path, so that a neighbour called random.py shadows nothing; but before other plugins.
    _loose_folders[:] = dict.fromkeys([str(path.parent), *_loose_folders])
    sys.path[:] = [folder for folder in sys.path if folder not in _loose_folders] + _loose_folders
    importlib.invalidate_caches()
    _forget(_is_loose_helper)
    code = _find_code([path])
    # A helper from elsewhere is imported again only if it was edited while this process ran.
    edited = {str(file) for file in code.files if file.stat().st_mtime > _STARTED}
    _forget(lambda _, file: file in edited)
    for file in code.files:
        # Bytecode is trusted by size and whole second, which a quick edit can leave unchanged.
        with contextlib.suppress(OSError):
            Path(importlib.util.cache_from_source(str(file))).unlink()
    reads.watch(code.files, afresh=True)
    name = f"hoverbench_loose_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module, code


def _forget(stale: Callable[[str, str], bool]) -> None:
    """Drops the imported modules that are `stale(name, file)`."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name != "__main__" and isinstance(file, str) and stale(name, file):
            del sys.modules[name]


def _is_loose_helper(name: str, file: str) -> bool:
    top = name.partition(".")[0]
    return any(
        file.startswith((str(Path(folder, f"{top}.py")), str(Path(folder, top, "_"))[:-1]))
        for folder in _loose_folders
    )


@cache
def package_code(top: str) -> Code:
    """Cached, because a process keeps running the code that it first imported."""
    location = _location(top)
    # An installed package's reads go unwatched, so its data files count as its code.
    installed = top != BUILT_IN and location and location.is_dir() and reads.is_installed(location)
    everything = sorted(location.rglob("*")) if location and installed else _files_of(top)
    code = _find_code([file for file in everything if file.is_file() and "__pycache__" not in file.parts])
    if top != BUILT_IN:  # which declares all that it reads
        reads.watch(code.files)
    return code


@cache
def core_digest() -> str:
    """Covers the parts of hoverbench that can change a score."""
    parts = ("scenario", "components", "simulation", "evaluation")
    return digest([sorted((_CORE / part).glob("*.py")) for part in parts])


def _find_code(start: list[Path]) -> Code:
    files, libraries, seen = list(start), {}, {"hoverbench", "__main__", *sys.stdlib_module_names}
    for file in files:  # grows as helpers are found
        nodes = _syntax(file)
        files += [named for named in _named_files(nodes, file.parent) if named not in files]
        for top in sorted(set(_imports(nodes)) - seen):
            seen.add(top)
            location = _location(top)
            if location and reads.is_installed(location):
                libraries[top] = location.stat().st_mtime_ns
            else:
                files += [helper for helper in _files_of(top) if helper not in files]
    return Code(tuple(files), digest(files), libraries)


def _syntax(file: Path) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(file.read_bytes()))) if file.suffix == ".py" else []
    except (SyntaxError, ValueError):
        return []  # importing it reports the fault


def _named_files(nodes: list[ast.AST], folder: Path) -> list[Path]:
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    places = [
        start / text for text in texts if text.endswith(_OPENED_UNSEEN) for start in (folder, Path.cwd())
    ]
    return list(dict.fromkeys(place for place in places if os.path.isfile(place)))  # noqa: PTH113 - never raises


def _imports(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _location(top: str) -> Path | None:
    """The file of a module, or the folder of a package, found without importing it."""
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:
        return None
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return next((Path(place) for place in places or () if place and Path(place).exists()), None)


def _files_of(top: str) -> list[Path]:
    location = _location(top)
    if location is None:
        return []
    return sorted(location.rglob("*.py")) if location.is_dir() else [location]
