"""Scenarios x swept values x controllers, all validated before anything runs."""

import contextlib
import inspect
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hoverbench import limits
from hoverbench.components.kinds import Controller
from hoverbench.components.learner import Learner
from hoverbench.components.registry import Registry
from hoverbench.errors import InputError
from hoverbench.files import digest, map_paths
from hoverbench.log import log
from hoverbench.results.rows import titled
from hoverbench.scenario.loading import expand, load_values
from hoverbench.scenario.options import parse_controller, spell
from hoverbench.scenario.sourced import Origin, SourcedValues
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.world import World, build_world, require_suitable

Choice = str | Mapping[str, Any] | Controller | type[Controller]


@dataclass(frozen=True)
class Cell:
    """One row to be."""

    reference: str  # the scenario as it was asked for
    settings: dict[str, Any]
    world: World
    controller: Controller
    choice: str  # the controller as -c would take it
    episodes: Episodes
    folder: Path = Path()  # where the path of a checkpoint starts
    start: Path = Path()  # where the paths of the reference and the settings start
    idle_settings: frozenset[str] = frozenset()  # those that leave the scenario as it is
    redrawn: bool = False  # see Pilot

    @property
    def label(self) -> str:
        name, _, values = self.choice.partition(":")
        return self.choice if len(values) < 200 else f"{name}:{values:.100}...{digest(values)}"

    @property
    def title(self) -> str:
        return f"{titled(self.world.scenario.name, self.settings)} {self.label}"

    @property
    def trains(self) -> bool:
        return isinstance(self.controller, Learner) and self.controller.checkpoint is None


def as_choices(controllers: Choice | Sequence[Choice] | None) -> list[Choice]:
    if isinstance(controllers, list | tuple):
        return list(controllers)
    return [controllers] if controllers else []  # type: ignore[list-item]


def make_cells(
    registry: Registry,
    scenarios: Sequence[str | Path],
    controllers: Sequence[Choice] = (),
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    folder: Path = Path(),
) -> list[Cell]:
    settings, sweep = registry.plain(settings or {}), registry.plain(sweep or {})
    references = [name for given in scenarios for name in expand(given)]
    for key in sweep:
        if not isinstance(sweep[key], list):
            raise InputError(f"sweep: {key} needs a list of values")
        if key in settings or not sweep[key]:
            raise InputError(f"{key} is swept, so it needs at least one value and cannot be set as well")
    size = len(references) * math.prod(map(len, sweep.values())) * max(len(controllers), 1)
    limits.enforce("the number of jobs in the grid", size, limits.GRID_JOBS)
    cells = []
    for reference in references:
        base = load_values(reference, folder=folder)
        plain = _identity(base, registry) if settings or sweep else {}
        origins = {key: Origin(f"{reference} with --set {key}", folder) for key in settings}
        origins |= {key: Origin(f"{reference} with swept {key}", folder) for key in sweep}
        for values in itertools.product(*sweep.values()):
            changes = {**settings, **dict(zip(sweep, values, strict=True))}
            sourced = base.with_settings(changes, origins)
            world = build_world(sourced, registry)
            if changes.get("users.count", world.mission.users.count) != world.mission.users.count:
                log.warning(f"users.count is ignored: {world.mobility.name} brings its own")
                del changes["users.count"]
            episodes = Episodes("test", range(world.scenario.evaluation.episodes))
            idle = frozenset(key for key in changes if _under(key, plain) == _under(key, world.identity))
            blank = Cell(str(reference), changes, world, None, "", episodes, start=folder, idle_settings=idle)  # type: ignore[arg-type]
            if controllers:
                cells += [_chosen(blank, choice, registry, folder) for choice in controllers]
            else:
                listed = enumerate(world.scenario.controllers)
                cells += [
                    _created(blank, spec, registry, sourced, ("controllers", str(k))) for k, spec in listed
                ]
            limits.enforce("the number of jobs in the grid", len(cells), limits.GRID_JOBS)
    if not cells:
        raise InputError("there is nothing to run: name a scenario, and controllers with -c")
    return distinct(cells)


def with_parameters(cell: Cell, changes: dict[str, Any], source: str) -> Cell:
    """The same cell with other values for some of its controller's parameters."""
    given = cell.controller.model_dump(exclude_unset=True) | changes
    sourced = SourcedValues({}, {(): Origin(source)})
    return _filled(cell, sourced.validate(type(cell.controller), given), given, sourced, ())


def _identity(sourced: SourcedValues, registry: Registry) -> dict[str, Any]:
    with contextlib.suppress(InputError):  # a file may be complete only with its settings
        return build_world(sourced, registry).identity
    return {}


def _under(key: str, identity: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in identity.items() if f"{name}.".startswith(f"{key}.")}


def distinct(cells: Sequence[Cell]) -> list[Cell]:
    kept: dict[tuple[str, str], Cell] = {}
    for cell in cells:
        first = kept.setdefault((cell.world.fingerprint, cell.label), cell)
        if first is not cell and first.controller != cell.controller:
            raise InputError(f"two different controllers would share the row '{cell.label}'; rename one")
    return list(kept.values())


def _chosen(blank: Cell, choice: Choice, registry: Registry, folder: Path) -> Cell:
    if isinstance(choice, str | Mapping):
        spec = parse_controller(choice) if isinstance(choice, str) else dict(choice)
        return _created(
            blank,
            spec,
            registry,
            SourcedValues(
                {}, {(): Origin(f"-c {choice if isinstance(choice, str) else spec.get('name')}", folder)}
            ),
            (),
        )
    kind = choice if inspect.isclass(choice) else type(choice)
    if not issubclass(kind, Controller):
        raise InputError(f"{kind!r} is not a subclass of hb.Controller")
    registry.adopt(kind)
    sourced = SourcedValues({}, {(): Origin(kind.name)})
    controller = sourced.validate(kind, {}) if inspect.isclass(choice) else choice
    return _filled(blank, controller, controller.model_dump(exclude_unset=True), sourced, ())


def _created(
    blank: Cell, spec: dict[str, Any], registry: Registry, sourced: SourcedValues, path: tuple[str, ...]
) -> Cell:
    return _filled(blank, registry.create("controller", spec, sourced, path), spec, sourced, path)


def _filled(
    blank: Cell, controller: Controller, given: dict[str, Any], sourced: SourcedValues, path: tuple[str, ...]
) -> Cell:
    try:
        require_suitable(controller, blank.world.mission)
    except InputError as error:
        raise sourced.error(path, f"{controller.name}: {error}") from None
    except Exception:
        pass  # a bug in the plugin: its job meets it again, and fails that row alone
    changed = sorted(controller.model_dump(exclude_defaults=True).keys() & given.keys())
    values = ",".join(f"{key}={spell(map_paths(given[key], str))}" for key in changed)
    choice = f"{controller.name}:{values}" if values else controller.name
    return replace(blank, controller=controller, choice=choice, folder=sourced.origin(path).folder)
