"""What a component is told: the mission before it starts, and the links at each step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hoverbench.scenario.schema import Crowd, Fleet, RadioSettings

if TYPE_CHECKING:
    from hoverbench.components.kinds import Channel, Energy

Array = NDArray[Any]
Rngs = Sequence[np.random.Generator]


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

    @property
    def times_s(self) -> Array:
        """Time 0 and the end of each step, (steps + 1,)."""
        return np.arange(self.steps + 1) * self.step_s

    @property
    def height_gap_m(self) -> float:
        """How far the drones' antennas are above the users'."""
        return self.drones.altitude_m - self.users.height_m


@dataclass(frozen=True)
class Links:
    """The geometry of every drone-user link. Distances are float32."""

    drone_xy_m: Array  # (B, U, 2)
    user_xy_m: Array  # (B, N, 2)
    ground_m2: Array  # (B, U, N), the squared horizontal distance
    height_gap_m: float

    @cached_property
    def ground_m(self) -> Array:
        return np.sqrt(self.ground_m2)

    @property
    def slant_m2(self) -> Array:
        return self.ground_m2 + self.height_gap_m**2

    @cached_property
    def slant_m(self) -> Array:
        return np.sqrt(self.slant_m2)


@dataclass(frozen=True)
class Tracks:
    """Where the users are at each of `mission.times_s`."""

    xy_m: Array  # (B, steps + 1, N, 2)
    active: Array | None = None  # (B, steps + 1, N); None when everyone is always present
