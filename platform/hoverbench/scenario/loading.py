"""Finding a scenario by name or path, following `extends`, and applying overrides."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from hoverbench import limits
from hoverbench.errors import InputError, suggest
from hoverbench.scenario.kinds import MODELS
from hoverbench.scenario.sourced import Origin, SourcedValues

BUNDLED = Path(str(files("hoverbench_scenarios")))


def bundled_names(folder: Path = BUNDLED) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def expand(reference: str | Path) -> list[str | Path]:
    """`suite` stands for every bundled scenario."""
    return [*bundled_names()] if reference == "suite" else [reference]


def locate(reference: str | Path, folder: Path = Path(), bundled: Path = BUNDLED) -> Path:
    """A bundled name wins over a file of that name, so that `paper` means one thing everywhere."""
    if reference in bundled_names(bundled):
        return bundled / f"{reference}.yaml"
    path = folder / reference
    try:
        if path.is_file():
            return path
    except OSError:
        pass
    hint = suggest(reference, [*bundled_names(bundled), *(file.name for file in folder.glob("*.y*ml"))])
    raise InputError(f"'{reference}' is neither a bundled name nor a file; {hint}")


def load_values(
    reference: str | Path, settings: Mapping[str, Any] | None = None, folder: Path = Path()
) -> SourcedValues:
    """`settings` maps dotted keys to values. Relative paths among the arguments start at `folder`."""
    origins = {key: Origin(f"{reference} with --set {key}", folder) for key in settings or {}}
    return _follow(locate(reference, folder), []).with_settings(settings or {}, origins)


def _defaults() -> SourcedValues:
    """The default components, so that a file can set one of their parameters without naming them."""
    values: dict[str, Any] = {}
    for kind in MODELS.values():
        section, key = kind.path
        values.setdefault(section, {})[key] = {"name": kind.default}
    return SourcedValues(values)


def _follow(path: Path, children: list[Path]) -> SourcedValues:
    sourced = SourcedValues.read(path, path.stem if path.parent == BUNDLED else None)
    # A variant is never shown under its parent's name or description.
    sourced.values.setdefault("name", path.stem)
    sourced.values.setdefault("description", "")
    if "extends" not in sourced.values:
        return _defaults().merged(sourced)
    parent, chain = sourced.values.pop("extends"), [*children, path.resolve()]
    if not isinstance(parent, str):
        raise sourced.error(("extends",), "give one bundled name or path")
    try:
        parent_path = locate(parent, path.parent)
        limits.enforce("the chain of files", len(chain), limits.EXTENDS_DEPTH)
    except InputError as error:
        raise sourced.error(("extends",), str(error)) from None
    if parent_path.resolve() in chain:
        raise sourced.error(("extends",), "a cycle: " + " -> ".join(p.name for p in [*chain, parent_path]))
    return _follow(parent_path, chain).merged(sourced)
