"""A scenario joined to its models, and the fingerprint that says which results may be compared."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from hoverbench.components.columns import BASE_COLUMNS, CORE_COLUMNS, Column
from hoverbench.components.failures import describe_failure
from hoverbench.components.kinds import (
    Association,
    Channel,
    Component,
    Controller,
    Energy,
    Metric,
    Mobility,
    Objective,
)
from hoverbench.components.mission import Mission
from hoverbench.components.registry import PluginSource, Registry
from hoverbench.errors import InputError
from hoverbench.files import digest, file_digest, map_paths
from hoverbench.maps.frame import LocalFrame
from hoverbench.scenario.kinds import KINDS, MODELS
from hoverbench.scenario.levels import require_level
from hoverbench.scenario.loading import load_values
from hoverbench.scenario.parameters import BadKeyError, Parameters
from hoverbench.scenario.schema import Crowd, Fleet, RadioSettings, Scenario, SiteKeys
from hoverbench.scenario.sourced import Origin, SourcedValues
from hoverbench.scenario.yaml_reader import KeyPath, dump_yaml
from hoverbench.simulation.site import build_site, place_base
from hoverbench.simulation.starts import require_flyable, require_possible_starts

MODEL_VERSION = 1  # raise it when the simulator's rules or the seeding change
Part = TypeVar("Part", bound=Parameters)


@dataclass(frozen=True)
class World:
    scenario: Scenario
    mobility: Mobility
    channel: Channel
    energy: Energy
    association: Association
    objective: Objective
    metrics: tuple[Metric, ...] = ()

    @property
    def models(self) -> tuple[Component, ...]:
        return *(getattr(self, kind) for kind in MODELS), *self.metrics

    @cached_property
    def history(self) -> tuple[str, ...]:
        """The running totals that its models read."""
        return tuple(name for model in self.models for name in getattr(model, "history", ()))

    @cached_property
    def without_metrics(self) -> "World":
        """For training, on which metrics have no bearing."""
        return replace(self, metrics=()) if self.metrics else self

    @property
    def columns(self) -> dict[str, Column]:
        """Every metric that a result on this world has."""
        columns = CORE_COLUMNS | {"reward": Column("reward", self.objective.digits)}
        if not _is_unset(self.objective):
            columns["objective"] = Column(self.objective.name, self.objective.digits + 1)
        if self.scenario.base:
            columns |= BASE_COLUMNS
        return columns | {m.name: Column(m.name, m.digits, m.higher_is_better) for m in self.metrics}

    @cached_property
    def mission(self) -> Mission:
        scenario = self.scenario
        site = build_site(scenario.site, scenario.area_m)
        return Mission(
            area_m=scenario.area_m,
            steps=scenario.steps,
            step_s=scenario.step_s,
            wind_mps=scenario.wind_mps,
            users=_narrow(scenario.users, Crowd),
            drones=_narrow(scenario.drones, Fleet),
            radio=_narrow(scenario.radio, RadioSettings),
            energy_weight=scenario.reward.energy_weight,
            channel=self.channel,
            energy=self.energy,
            association=self.association,
            objective=self.objective,
            site=site,
            base=place_base(scenario.base, site, scenario.area_m) if scenario.base else None,
        )

    @property
    def frame(self) -> LocalFrame | None:
        """Where on Earth the area lies, if the scenario or its mobility model's file says."""
        return self.mission.site.frame or self.mobility.landmarks(self.mission).frame

    def resolved(self) -> dict[str, Any]:
        """The scenario with every default filled in, as data that loads to the same world."""
        values = self.scenario.model_dump(exclude_none=True)
        for name, kind in MODELS.items():
            section, key = kind.path
            values[section][key] = _spec(getattr(self, name))
        values["metrics"] = [_spec(metric) for metric in self.metrics]
        values["drones"].setdefault("start", "random")
        return dict(map_paths(values, lambda path: path))

    def to_yaml(self) -> str:
        return dump_yaml(json.loads(json.dumps(self.resolved(), default=str)))

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What the fingerprint covers, by dotted key. Unset options are left out, so new ones can come."""
        values = map_paths(self.resolved(), file_digest)
        for label in ("format", "name", "description", "controllers", "metrics"):
            del values[label]
        values["version"] = {"simulator": MODEL_VERSION}
        for name, kind in MODELS.items():
            section, key = kind.path
            if _is_unset(model := getattr(self, name)):
                del values[section][key]
            else:
                values["version"][name] = model.version
        values["site"] = {key: value for key, value in values["site"].items() if value}
        return {key: value for key, value in flatten(values).items() if value is not None}

    @property
    def setting(self) -> dict[str, Any]:
        """What training depends on: the identity, less the number of test episodes."""
        return {key: value for key, value in self.identity.items() if key != "evaluation.episodes"}

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.identity)[:12]

    @property
    def batch_size(self) -> int:
        """Episodes simulated at once: enough to hide Python's overhead, few enough to stay in cache."""
        users, drones = self.scenario.users.count, self.scenario.drones
        links = len(self.mission.capacities) * max(users, drones.capacity)
        return max(1, min(128, 2**17 // links, 2**22 // ((users + drones.count) * self.scenario.steps)))


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _spec(model: Component) -> dict[str, Any]:
    return {"name": model.name, **model.model_dump()}


def _is_unset(model: Component) -> bool:
    return KINDS[model.kind].optional and model.name == KINDS[model.kind].default


def _narrow(whole: Parameters, part: type[Part]) -> Part:
    return part(**{key: getattr(whole, key) for key in part.model_fields})


def build_world(sourced: SourcedValues, registry: Registry) -> World:
    # Apart, so that its paths start from the file that names them.
    site = {"site": sourced.validate(SiteKeys, sourced.values.get("site", {}), ("site",))}
    scenario = sourced.validate(Scenario, sourced.values | site)
    models = {}
    for name, kind in MODELS.items():
        section, key = kind.path
        models[name] = registry.create(name, getattr(getattr(scenario, section), key), sourced, kind.path)
    metrics = {("metrics", str(k)): spec for k, spec in enumerate(scenario.metrics)}
    parts: dict[KeyPath, Any] = {
        path: registry.create("metric", spec, sourced, path) for path, spec in metrics.items()
    }
    if len({metric.name for metric in parts.values()}) < len(parts):
        raise sourced.error(("metrics",), "a metric is named twice, and its columns would collide")
    blamed = MODELS["mobility"].path
    try:
        count = models["mobility"].user_count()
    except Exception as error:
        raise sourced.error(blamed, describe_failure(error)[0]) from None
    if count is not None:
        counted = sourced.with_setting("users.count", count, Origin(sourced.origin(blamed).place))
        scenario = counted.validate(Scenario, counted.values | site)
    world = World(scenario, **models, metrics=tuple(parts.values()))
    try:
        require_possible_starts(world.mission, scenario.drones.start)
    except BadKeyError as error:
        raise sourced.error(tuple(error.key.split(".")), str(error)) from None
    for path, model in ({MODELS[name].path: model for name, model in models.items()} | parts).items():
        try:
            require_suitable(model, world.mission)
        except Exception as error:
            raise sourced.error(path, f"{model.name}: {describe_failure(error)[0]}") from None
    try:
        require_flyable(world.mission, scenario.drones.start)
    except BadKeyError as error:
        raise sourced.error(tuple(error.key.split(".")), str(error)) from None
    return world


def require_suitable(component: Component, mission: Mission) -> None:
    """Raises InputError if the component cannot run on this mission."""
    if isinstance(component, Controller):
        require_level(component.sees, mission.drones.sensing_m)
    if isinstance(component, Channel | Energy) and not vars(type(component)).get("handles_varying_height"):
        towers = isinstance(component, Channel) and mission.site.towers
        if towers or mission.drones.altitude_range_m:
            raise InputError(
                f"it does not declare handles_varying_height = True, so it cannot run with "
                f"{'site.towers' if towers else 'drones.altitude_range_m'}"
            )
    component.check(mission)


def load_world(
    scenario: str | Path, settings: Mapping[str, Any] | None = None, plugins: Iterable[PluginSource] = ()
) -> World:
    """A bundled scenario or a file, with `settings` such as `{"drones.count": 4}`."""
    registry = Registry(plugins)
    return build_world(load_values(scenario, registry.plain(settings)), registry)
