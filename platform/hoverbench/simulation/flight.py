"""What flying costs: eq. 9 of the paper, with wind, hills and changes of height."""

import math
from typing import Any

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.errors import ContractError
from hoverbench.simulation.guards import checked
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.terrain import Ground


class Flight:
    def __init__(self, mission: Mission) -> None:
        self._mission, self._wind_mps = mission, complex(*mission.wind_mps)
        hover_w, cruise_w = self._level_w(np.array([abs(self._wind_mps), mission.drones.speed_mps]), None)
        self.hover_kj = float(hover_w * mission.step_s / 1000)  # at the starting height
        self._kj_per_m = float(cruise_w / mission.drones.speed_mps / 1000)  # there, in still air

        self._ground = Ground.of(mission.site.terrain) if mission.site.terrain else None

    def cost(self, before: Pose, after: Pose) -> tuple[Array, Array]:
        """Metres flown, and kJ for the climb, the move and the hover after it. Both (B, U)."""
        altitude_m = after.altitude_m
        if altitude_m is None:
            return self.travel(before.xy_m, after.xy_m, None, self.hover_kj)
        flown_m, move_kj = self.travel(before.xy_m, after.xy_m, altitude_m)
        climb_kj = self._climb_kj(np.maximum(altitude_m - before.altitude_m, 0), altitude_m)
        return flown_m, move_kj + self.hovering_kj(after) + climb_kj

    def hovering_kj(self, pose: Pose) -> Any:
        """For one step: a float, or (B, U) where heights differ."""
        if pose.altitude_m is None:
            return self.hover_kj
        hover_w = self._level_w(np.full(pose.altitude_m.shape, abs(self._wind_mps)), pose.altitude_m)
        return hover_w * (self._mission.step_s / 1000)

    def travel(
        self, from_xy_m: Array, to_xy_m: Array, altitude_m: Array | None, plus_kj: float = 0.0
    ) -> tuple[Array, Array]:
        """Metres and kJ of straight flights (B, U, 2) at one height above the ground."""
        flown_m, cost_kj = _steady_cost(from_xy_m, to_xy_m, self._kj_per_m, plus_kj)
        if altitude_m is not None or self._wind_mps:
            speed_mps = self._mission.drones.speed_mps
            heading = np.sign((to_xy_m - from_xy_m).view(np.complex128)[..., 0])
            cruise_w = self._level_w(np.abs(heading * speed_mps - self._wind_mps), altitude_m)
            cost_kj = flown_m * (cruise_w / speed_mps / 1000) + plus_kj
        if self._ground:
            cost_kj += self._climb_kj(self._ground.ascent_m(from_xy_m, to_xy_m), altitude_m)
        return flown_m, cost_kj

    def takeoff_kj(self, pose: Pose) -> Array:
        """The climb from the ground to this pose, (B, U)."""
        return self._climb_kj(pose.altitudes_m(self._mission), pose.altitude_m)

    def _climb_kj(self, rise_m: Array, altitude_m: Array | None) -> Array:
        power_w = self._mission.energy.climb_power_w(self._mission, **_at(altitude_m))
        climb_kj: Array = (
            self._valid(np.asarray(power_w, np.float64)) * rise_m / self._mission.drones.climb_mps / 1000
        )
        return climb_kj

    def _level_w(self, airspeed_mps: Array, altitude_m: Array | None) -> Any:
        model = self._mission.energy
        power_w = model.level_power_w(self._mission, airspeed_mps, **_at(altitude_m))
        return self._valid(checked(power_w, airspeed_mps.shape, np.float64, model, "powers"))

    def _valid(self, power_w: Array) -> Array:
        if not (power_w.min() >= 0 and power_w.max() < np.inf):
            raise ContractError(
                f"energy '{self._mission.energy.name}' gave a NaN, infinite or negative power"
            )
        return power_w


def _at(altitude_m: Array | None) -> dict[str, Array]:
    """Only a model that handles varying height takes the argument."""
    return {} if altitude_m is None else {"altitude_m": altitude_m}


@kernel
def _steady_cost(from_xy_m: Array, to_xy_m: Array, kj_per_m: float, hover_kj: float) -> tuple[Array, Array]:
    """Distances, and their cost in still air at one height."""
    distances_m, costs_kj = np.empty(to_xy_m.shape[:2]), np.empty(to_xy_m.shape[:2])
    for b in range(len(to_xy_m)):
        for u in range(to_xy_m.shape[1]):
            dx, dy = to_xy_m[b, u, 0] - from_xy_m[b, u, 0], to_xy_m[b, u, 1] - from_xy_m[b, u, 1]
            distances_m[b, u] = math.sqrt(dx * dx + dy * dy)
            costs_kj[b, u] = distances_m[b, u] * kj_per_m + hover_kj
    return distances_m, costs_kj
