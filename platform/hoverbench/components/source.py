"""The code behind a plugin: importing a loose file, and finding everything whose change must rerun it."""

import ast
import contextlib
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

from hoverbench.components import reads
from hoverbench.files import digest

_CORE = Path(__file__).parent.parent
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
    for name, module in list(sys.modules.items()):
        if name != "__main__" and _is_loose_helper(name, vars(module).get("__file__") if module else None):
            del sys.modules[name]
    code = _find_code([path])
    for file in code.files:
        # Bytecode is trusted by size and whole second, which a quick edit can leave unchanged.
        with contextlib.suppress(OSError):
            Path(importlib.util.cache_from_source(str(file))).unlink()
    reads.watch(code.files)
    name = f"hoverbench_loose_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module, code


def _is_loose_helper(name: str, file: str | None) -> bool:
    top = name.partition(".")[0]
    return isinstance(file, str) and any(
        file.startswith((str(Path(folder, f"{top}.py")), str(Path(folder, top, "_"))[:-1]))
        for folder in _loose_folders
    )


@cache
def package_code(top: str) -> Code:
    """Cached, because a process keeps running the code that it first imported."""
    code = _find_code(_files_of(top))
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
        for top in sorted(set(_imports(file)) - seen):
            seen.add(top)
            location = _location(top)
            if location and reads.is_installed(location):
                libraries[top] = location.stat().st_mtime_ns
            else:
                files += [helper for helper in _files_of(top) if helper not in files]
    return Code(tuple(files), digest(files), libraries)


def _imports(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # importing it reports the fault
    for node in ast.walk(tree):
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
