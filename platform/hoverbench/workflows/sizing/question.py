"""What `size` is asked: the scenario as it will be flown, and the values on which the answer rests."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hoverbench.components.registry import Registry
from hoverbench.errors import InputError
from hoverbench.results.rows import spelt
from hoverbench.running.grid import Cell, make_cells
from hoverbench.scenario.kinds import MODELS
from hoverbench.scenario.loading import BUNDLED, bundled_names, expand, load_values
from hoverbench.scenario.options import spell
from hoverbench.scenario.sourced import SourcedValues
from hoverbench.simulation.world import build_world, flatten
from hoverbench.simulation.zones import Zones

_MATTERS = {
    "users.count": "users",
    "users.mobility": "their movement",
    "drones.capacity": "users that one drone can serve",
    "drones.energy": "drone",
    "drones.battery_wh": "battery (Wh)",
    "drones.reserve": "reserve on landing",
    "drones.speed_mps": "speed (m/s)",
    "drones.altitude_m": "height (m)",
    "wind_mps": "wind (m/s)",
    "base.xy_m": "base (m)",
    "base.turnaround_s": "turnaround of an airframe (s)",
    "base.recharge_s": "recharge of a battery (s)",
    "base.backhaul": "backhaul",
    "radio.channel": "channel",
    "radio.carrier_ghz": "carrier (GHz)",
    "radio.tx_power_dbm": "transmit power (dBm)",
    "radio.bandwidth_mhz": "bandwidth (MHz)",
    "radio.sinr_threshold_db": "least SINR (dB)",
    "radio.frequencies": "frequencies",
    "site.terrain": "terrain",
    "site.no_fly": "no-fly zones",
    "steps": "steps of the mission",
    "step_s": "length of a step (s)",
}
_UNSET = {"site.no_fly": "none", "site.terrain": "flat ground", "base.backhaul": "not limited"}
_ENERGY_LINES = """
    drones:
      battery_wh: 99.9
      energy: {name: measured, preset: matrice-100, payload_g: 500}

For your own drone, give `energy: {name: measured, hover_time_min: MINUTES}` from its data sheet"""


@dataclass
class Assumption:
    key: str
    name: str
    value: str
    default: bool  # nobody chose it


@dataclass
class Question:
    """A scenario as `size` flies it: from a base that has as many airframes and batteries as it takes."""

    scenario: str
    controller: str
    settings: dict[str, Any]
    options: dict[str, list[Any]]  # further keys to search
    cell: Cell
    assumptions: list[Assumption]


def ask(
    registry: Registry,
    scenario: str,
    controller: str,
    settings: Mapping[str, Any],
    options: Mapping[str, list[Any]],
) -> Question:
    if len(expand(scenario)) > 1:
        raise InputError(f"size takes one scenario, and '{scenario}' is several")
    given = load_values(scenario, settings)
    if _is_in_degrees(settings.get("base.xy_m"), given):
        settings = {**settings, "base.lat_lon": settings["base.xy_m"], "base.xy_m": None}
        given = load_values(scenario, settings)
    chosen = _chosen_keys(given, scenario)
    _require_energy_model(given, chosen, scenario)
    fixed = {key: value for key, value in settings.items() if key != "drones.count"}
    fixed |= {"drones.start": "random", "drones.swap_s": 0, "base.airframes": None, "base.batteries": None}
    base = given.values.get("base")
    if not (isinstance(base, dict) and (base.get("xy_m") or base.get("lat_lon"))):
        baseless = {key: value for key, value in fixed.items() if not key.startswith("base")}
        plain = build_world(load_values(scenario, baseless | {"base": None}), registry)
        centre_m = np.divide(plain.scenario.area_m, 2)
        if plain.mission.site.no_fly and Zones.of(plain.mission.site.no_fly).contain(centre_m):
            raise InputError(
                f"{scenario}: the centre of the area is in a no-fly zone, so give a base with --base X,Y"
            )
        fixed["base.xy_m"] = centre_m.tolist()
    (cell,) = make_cells(registry, [scenario], [controller], fixed)
    return Question(scenario, controller, fixed, dict(options), cell, _assumptions(cell, chosen, options))


def _is_in_degrees(place: Any, given: SourcedValues) -> bool:
    """--base takes metres, unless its numbers lie within a degree of site.origin and are not whole."""
    # A malformed one is refused later, with its key.
    with contextlib.suppress(KeyError, TypeError, ValueError):
        return bool(
            np.abs(np.subtract(place, given.values["site"]["origin"])).max() < 1 and np.mod(place, 1).any()
        )
    return False


def _chosen_keys(given: SourcedValues, scenario: str) -> set[str]:
    """What someone's own file merely inherits from a bundled scenario, nobody chose for that site."""
    is_own = scenario not in bundled_names()
    return {
        ".".join(path)
        for path, origin in given.origins.items()
        if not (is_own and origin.folder == BUNDLED.resolve())
    }


def _require_energy_model(given: SourcedValues, chosen: set[str], scenario: str) -> None:
    default = MODELS["energy"].default
    values = flatten(given.values)
    name = values.get("drones.energy.name", values.get("drones.energy", default))
    if name == default and "drones.energy" not in chosen:
        raise InputError(
            f"{scenario}: drones.energy: size needs the power of a real drone. The default rotor counts "
            "shaft power alone, and would need about a sixth of the batteries. Add lines such "
            f"as:\n{_ENERGY_LINES}"
        )


def _assumptions(cell: Cell, chosen: set[str], options: Mapping[str, list[Any]]) -> list[Assumption]:
    world, found = cell.world, []
    values = flatten(world.resolved()) | {"base.xy_m": world.mission.base_xy_m.round().astype(int).tolist()}
    chosen = chosen | options.keys()
    chosen |= {"base.xy_m"} if "base.lat_lon" in chosen else set()
    chosen |= {"users.count"} if world.mobility.user_count() else set()
    for key, name in _MATTERS.items():
        parts = {
            inner.removeprefix(f"{key}."): values[inner]
            for inner in values
            if inner.startswith(f"{key}.") and inner in chosen
        }
        shown = {
            part: Path(value).name if isinstance(value, Path) else value
            for part, value in parts.items()
            if part != "name" and (key != "users.mobility" or part == "path")
        }
        if key in options:
            value = " or ".join(map(spell, options[key]))
        elif key in values:
            value = values[key].name if isinstance(values[key], Path) else f"{spell(values[key]):.90}"
        else:
            value = " ".join(filter(None, [values.get(f"{key}.name"), f"{spelt(shown):.90}"])) or _UNSET[key]
        found.append(Assumption(key, name, value, default=key not in chosen))
    return found
