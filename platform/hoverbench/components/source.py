"""What a component is made of: its source files, and the versions of the libraries beneath them."""

import ast
import importlib.util
import os
import platform
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from hoverbench.components.kinds import Component
from hoverbench.components.namespace import HOMES, location
from hoverbench.files import digest, is_installed

BUILT_IN = "hoverbench_plugins"
_CORE = Path(__file__).parent.parent
_SCORING_PARTS = ("maps", "scenario", "components", "simulation", "evaluation")
_SCORING_LIBRARIES = (
    "gymnasium",
    "llvmlite",
    "numba",
    "numpy",
    "pandas",
    "pettingzoo",
    "pyogrio",
    "pyproj",
    "rasterio",
    "scipy",
    "shapely",
    "stable-baselines3",
    "supersuit",
    "torch",
)


@dataclass(frozen=True)
class Source:
    files: tuple[Path, ...]  # the plugin, and the modules of its author that it imports
    digest: str  # of their syntax, so that comments and layout do not count
    libraries: tuple[str, ...]  # the installed packages that they import


def is_built_in(component: Component | type[Component]) -> bool:
    return component.__module__.startswith(f"{BUILT_IN}.")


@cache
def own_digest() -> str:
    """Covers all of hoverbench that can change a score. A process keeps the code that it first imported."""
    core = [sorted((_CORE / part).glob("*.py")) for part in _SCORING_PARTS]
    weights = sorted((_locate(BUILT_IN) or _CORE).rglob("*.safetensors"))
    return digest([core, module_files(BUILT_IN), weights])


@cache
def own_libraries() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version_of(name) for name in _SCORING_LIBRARIES}


def version_of(distribution: str) -> str:
    """SuperSuit is not installed everywhere."""
    return next((found.version for found in metadata.distributions(name=distribution)), "absent")


def find_source(start: Iterable[Path]) -> Source:
    """Follows import statements, those inside functions too."""
    files, libraries, syntax = list(start), [], []
    seen = {"hoverbench", BUILT_IN, "__main__", *sys.stdlib_module_names}
    for file in files:  # grows as helpers are found
        tree = _parse(file)
        syntax.append(ast.dump(tree) if tree else file)
        for top in sorted(set(_imports(tree)) - seen):
            seen.add(top)
            if (place := _locate(top)) and is_installed(place):
                libraries.append(top)
            else:
                files += [helper for helper in module_files(top) if helper not in files]
    return Source(tuple(files), digest(syntax), tuple(libraries))


def loaded_helpers(components: Iterable[Component]) -> dict[str, str]:
    """Digests of what loose plugins have really imported, which covers imports that no statement shows."""
    return {
        f"{component.name}:{os.path.relpath(file, home.file.parent)}": _syntax_digest(file)
        for component in components
        if (home := HOMES.get(type(component)))
        for file in home.module_files()
    }


def helpers_changed(components: Iterable[Component], helpers: dict[str, str]) -> bool:
    folders = {part.name: home.file.parent for part in components if (home := HOMES.get(type(part)))}
    for key, recorded in helpers.items():
        name, _, relative = key.partition(":")
        if name in folders and _syntax_digest(folders[name] / relative) != recorded:
            return True
    return False


def _syntax_digest(file: Path) -> str:
    tree = _parse(file) if file.is_file() else None
    return digest(ast.dump(tree) if tree else file)


@cache
def package_source(top: str) -> Source:
    """Cached, because a process keeps the code that it first imported."""
    return find_source(module_files(top))


def library_versions(imported: Iterable[str]) -> dict[str, str]:
    """Of the distributions that provide these packages, and of all that those require in turn."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    imported = set(imported) - set(_SCORING_LIBRARIES)
    providers = metadata.packages_distributions() if imported else {}  # which is slow
    wanted = [name for top in sorted(imported) for name in providers.get(top, ())]
    versions: dict[str, str] = {}
    for name in map(canonicalize_name, wanted):  # grows as requirements are found
        found = None if name in versions else next(iter(metadata.distributions(name=name)), None)
        if found:
            versions[name] = found.version
            needs = map(Requirement, found.requires or ())
            wanted += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return versions


def module_files(top: str) -> list[Path]:
    place = _locate(top)
    if place is None:
        return []
    return sorted(place.rglob("*.py")) if place.is_dir() else [place]


def _locate(top: str) -> Path | None:
    try:
        return location(importlib.util.find_spec(top))
    except ValueError:  # a module that was made by hand
        return None


def _parse(file: Path) -> ast.Module | None:
    """Without docstrings, which change no behaviour."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return None  # a compiled module, or a fault that importing it reports
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [
                line
                for line in node.body
                if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]
    return tree


def _imports(tree: ast.Module | None) -> Iterator[str]:
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
