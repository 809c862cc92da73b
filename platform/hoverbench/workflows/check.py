"""`hoverbench check`, and the same for pytest."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hoverbench.components.kinds import Component, Controller, Metric, Mobility
from hoverbench.components.registry import Registry, require_component
from hoverbench.errors import InputError, suggest
from hoverbench.evaluation.contract import Finding, examine
from hoverbench.scenario.kinds import MODELS
from hoverbench.scenario.levels import LEVELS
from hoverbench.scenario.loading import load_values
from hoverbench.scenario.options import parse_controller
from hoverbench.scenario.sourced import Origin, SourcedValues
from hoverbench.simulation.world import World, build_world, require_suitable

Target = str | Path | Component | type[Component]


def check(
    target: Target, scenario: str | Path | None = None, plugins: Sequence[str | Path] = ()
) -> Iterator[tuple[str, list[Finding]]]:
    """The findings on each component of a name (with any parameters), plugin file, class or instance."""
    file = Path(target).resolve() if isinstance(target, str | Path) and str(target).endswith(".py") else None
    registry = Registry([*plugins, *filter(None, [file])])
    if file and str(file) in registry.failures:
        yield str(target), [Finding("it loads as a plugin", registry.failures[str(file)])]
        return
    components = (
        [_instance(found, {}) for found in registry.defined_in(file)] if file else _resolve(target, registry)
    )
    for component in components:
        senses = isinstance(component, Controller) and LEVELS[component.sees].needs_sensing
        base = build_world(load_values(scenario or ("search" if senses else "paper")), registry)
        findings = list(examine(component, _world_with(component, base)))
        yield f"{component.kind} {component.name}, on {base.scenario.name}", findings


def assert_contract(
    target: Target, scenario: str | Path | None = None, plugins: Sequence[str | Path] = ()
) -> None:
    """For a test: raises AssertionError with every rule that the component breaks."""
    broken = [
        f"{name}: {finding.rule}: {finding.problem}"
        for name, findings in check(target, scenario, plugins)
        for finding in findings
        if finding.problem
    ]
    if broken:
        raise AssertionError("\n".join(broken))


def _resolve(target: Target, registry: Registry) -> list[Component]:
    if isinstance(target, str | Path):
        spec = parse_controller(str(target))
        name = spec.pop("name")
        if not registry.named(name):
            raise InputError(
                f"there is no component '{name}'; {suggest(name, (c.name for c in registry.origins))}"
            )
        return [_instance(found, spec) for found in registry.named(name)]
    try:
        kind = require_component(target if inspect.isclass(target) else type(target), Component)
    except TypeError as error:
        raise InputError(str(error)) from None
    return [target if isinstance(target, Component) else _instance(kind, {})]


def _instance(kind: type[Component], given: dict[str, object]) -> Component:
    return SourcedValues(
        {}, {(): Origin(f"{kind.name} (give parameters as {kind.name}:KEY=VALUE)")}
    ).validate(kind, kind.example | given)


def _world_with(component: Component, base: World) -> World:
    changes: dict[str, Any] = {component.kind: component} if component.kind in MODELS else {}
    world = replace(base, metrics=(component,) if isinstance(component, Metric) else (), **changes)
    if isinstance(component, Mobility) and (count := component.user_count()):
        users = base.scenario.users.model_copy(update={"count": count})
        world = replace(world, scenario=base.scenario.model_copy(update={"users": users}))
    try:
        require_suitable(component, world.mission)
    except InputError as error:
        raise InputError(
            f"{component.name} refuses this scenario, so give another with --scenario: {error}"
        ) from None
    return world
