"""A scenario joined to its models, and the fingerprint that says which results may be compared."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from hoverbench.components.failures import describe_failure
from hoverbench.components.kinds import Channel, Component, Energy, Mobility
from hoverbench.components.mission import Mission
from hoverbench.components.registry import Registry
from hoverbench.files import digest, file_digest, map_paths
from hoverbench.scenario.loading import load_values
from hoverbench.scenario.parameters import Parameters
from hoverbench.scenario.schema import Crowd, Fleet, RadioSettings, Scenario
from hoverbench.scenario.sourced import Origin, SourcedValues
from hoverbench.scenario.yaml_reader import dump_yaml

MODEL_VERSION = 1  # raise it when the simulator's rules or the seeding change
PLACES = {"mobility": ("users", "mobility"), "channel": ("radio", "channel"), "energy": ("drones", "energy")}
Part = TypeVar("Part", bound=Parameters)


@dataclass(frozen=True)
class World:
    scenario: Scenario
    mobility: Mobility
    channel: Channel
    energy: Energy

    @property
    def models(self) -> tuple[Component, ...]:
        return self.mobility, self.channel, self.energy

    @cached_property
    def mission(self) -> Mission:
        scenario = self.scenario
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
        )

    def resolved(self) -> dict[str, Any]:
        """The scenario with every default filled in, as data that loads to the same world."""
        values = self.scenario.model_dump(exclude_none=True)
        for model in self.models:
            section, key = PLACES[model.kind]
            values[section][key] = {"name": model.name, **model.model_dump()}
        values["drones"].setdefault("start", "random")
        return dict(map_paths(values, lambda path: path))

    def to_yaml(self) -> str:
        return dump_yaml(json.loads(json.dumps(self.resolved(), default=str)))

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What the fingerprint covers, by dotted key. Unset options are left out, so new ones can come."""
        values = map_paths(self.resolved(), file_digest)
        for label in ("format", "name", "description", "controllers"):
            del values[label]
        values["version"] = {"simulator": MODEL_VERSION} | {m.kind: m.version for m in self.models}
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
        links = drones.count * max(users, drones.capacity)
        return max(1, min(128, 2**17 // links, 2**22 // ((users + drones.count) * self.scenario.steps)))


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _narrow(whole: Parameters, part: type[Part]) -> Part:
    return part(**{key: getattr(whole, key) for key in part.model_fields})


def build_world(sourced: SourcedValues, registry: Registry) -> World:
    scenario = sourced.validate(Scenario, sourced.values)
    models = {
        kind: registry.create(kind, getattr(getattr(scenario, section), key), sourced, (section, key))
        for kind, (section, key) in PLACES.items()
    }
    blamed = PLACES["mobility"]
    try:
        count = models["mobility"].user_count()
    except Exception as error:
        raise sourced.error(blamed, describe_failure(error)[0]) from None
    if count is not None:
        counted = sourced.with_setting("users.count", count, Origin(sourced.origin(blamed).place))
        scenario = counted.validate(Scenario, counted.values)
    world = World(scenario, **models)
    for model in world.models:
        try:
            model.check(world.mission)
        except Exception as error:
            raise sourced.error(PLACES[model.kind], f"{model.name}: {describe_failure(error)[0]}") from None
    return world


def load_world(
    scenario: str | Path, settings: Mapping[str, Any] | None = None, plugins: Iterable[str | Path] = ()
) -> World:
    """A bundled scenario or a file, with `settings` such as `{"drones.count": 4}`."""
    return build_world(load_values(scenario, settings), Registry(plugins))
