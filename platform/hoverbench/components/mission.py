"""What a component is told: the mission before it starts, and the links at each step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hoverbench.maps.frame import LocalFrame
from hoverbench.scenario.schema import Base, Crowd, Fleet, RadioSettings, Tower

if TYPE_CHECKING:
    from hoverbench.components.kinds import Association, Channel, Energy, Objective

Array = NDArray[Any]
Rngs = Sequence[np.random.Generator]
Ring = tuple[tuple[float, float], ...]  # corners, with the first not repeated


@dataclass(frozen=True, eq=False)
class Terrain:
    """Heights above sea level on a square grid from (0, 0), with rows running north."""

    heights_m: Array
    cell_m: float


@dataclass(frozen=True)
class Landmarks:
    """What a mobility model understood of its files, for maps."""

    frame: LocalFrame | None = None  # where on Earth it put the area
    sites_m: Sequence[Sequence[float]] = ()  # x, y and weight
    areas_m: Sequence[Ring] = ()


@dataclass(frozen=True)
class Site:
    """What is fixed to the ground, in the area's metres."""

    no_fly: tuple[Ring, ...] = ()  # the outlines of the zones, merged; holes in a zone run clockwise
    towers: tuple[Tower, ...] = ()
    frame: LocalFrame | None = None  # from site.origin
    terrain: Terrain | None = None


@dataclass(frozen=True)
class Mission:
    """The scenario's keys under their own names, less the seed and anything that foretells the future."""

    area_m: tuple[float, float]
    steps: int
    step_s: float
    wind_mps: tuple[float, float]
    users: Crowd
    drones: Fleet
    radio: RadioSettings
    energy_weight: float
    channel: Channel
    energy: Energy
    association: Association
    objective: Objective
    site: Site
    base: Base | None = None  # always with its `xy_m`

    def reward(self, objective: Array, energy_kj: Array) -> Array:
        return objective - self.energy_weight * energy_kj

    @cached_property
    def capacities(self) -> Array:
        """Of each station, (S,): the drones, then any towers."""
        towers = [tower.capacity for tower in self.site.towers]
        return np.array([self.drones.capacity] * self.drones.count + towers, np.int32)

    @cached_property
    def controls(self) -> dict[str, tuple[float, float]]:
        """What a controller may set beside its moves, each with its range."""
        ranges = {"altitude_m": self.drones.altitude_range_m, "tx_power_dbm": self.radio.tx_power_range_dbm}
        return {name: bounds for name, bounds in ranges.items() if bounds}

    @cached_property
    def base_xy_m(self) -> Array:
        """(2,), in a mission that has a base."""
        return np.array(self.base and self.base.xy_m, np.float64)

    @property
    def times_s(self) -> Array:
        """Time 0 and the end of each step, (steps + 1,)."""
        return np.arange(self.steps + 1) * self.step_s

    @property
    def height_gap_m(self) -> float:
        """How far the drones' antennas start above the users'."""
        return self.drones.altitude_m - self.users.height_m


@dataclass
class Links:
    """The geometry of every link. Distances are float32. Any towers follow the drones along axis 1."""

    drone_xy_m: Array  # (B, U, 2)
    user_xy_m: Array  # (B, N, 2)
    ground_m2: Array  # (B, U, N), the squared horizontal distance
    height_gap_m: Any  # a float, or (B, U, 1) where heights differ

    @cached_property
    def ground_m(self) -> Array:
        return np.sqrt(self.ground_m2)

    @property
    def slant_m2(self) -> Array:
        squares: Array = self.ground_m2 + self.height_gap_m**2
        return squares

    @cached_property
    def slant_m(self) -> Array:
        return np.sqrt(self.slant_m2)


@dataclass(frozen=True)
class Tracks:
    """Where the users are at each of `mission.times_s`."""

    xy_m: Array  # (B, steps + 1, N, 2)
    active: Array | None = None  # (B, steps + 1, N); None when everyone is always present
