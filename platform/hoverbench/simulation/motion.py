"""The first stage of a step: an action becomes the pose that it orders, within the drones' limits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.components.observation import Action
from hoverbench.errors import ContractError
from hoverbench.simulation.jit import kernel


@dataclass(slots=True)
class Pose:
    """The fleet at one time. Its arrays are never written into."""

    xy_m: Array  # (B, U, 2)
    altitude_m: Array | None = None  # (B, U); None where the scenario fixes it
    tx_power_dbm: Array | None = None  # (B, U); None where the scenario fixes it

    @classmethod
    def of(cls, mission: Mission, xy_m: Array, altitude_m: Any = None, tx_power_dbm: Any = None) -> "Pose":
        """What is left out, or fixed by the scenario, is as at the start."""
        pose = cls(xy_m)
        if "altitude_m" in mission.controls:
            pose.altitude_m = np.full(
                xy_m.shape[:-1], mission.drones.altitude_m if altitude_m is None else altitude_m, float
            )
        if "tx_power_dbm" in mission.controls:
            start_dbm = mission.radio.tx_power_dbm
            pose.tx_power_dbm = np.full(
                xy_m.shape[:-1], start_dbm if tx_power_dbm is None else tx_power_dbm, float
            )
        return pose

    def rows(self, index: Any) -> "Pose":
        altitude_m = None if self.altitude_m is None else self.altitude_m[index]
        return Pose(
            self.xy_m[index], altitude_m, None if self.tx_power_dbm is None else self.tx_power_dbm[index]
        )

    def altitudes_m(self, mission: Mission) -> Array:
        fixed = self.altitude_m is None
        return np.full(self.xy_m.shape[:-1], mission.drones.altitude_m if fixed else self.altitude_m)

    def powers_dbm(self, mission: Mission) -> Array:
        fixed = self.tx_power_dbm is None
        return np.full(self.xy_m.shape[:-1], mission.radio.tx_power_dbm if fixed else self.tx_power_dbm)


@dataclass(slots=True)
class Order:
    moves_m: Array  # as they were asked for
    pose: Pose  # to which the drones' own limits let them lead


class Motion:
    def __init__(self, mission: Mission) -> None:
        self._controls, self._area_m = mission.controls, np.array(mission.area_m)
        self._max_move_m = mission.drones.max_move_m
        self._max_climb_m = mission.drones.climb_mps * mission.step_s

        self._choices_m = np.array(mission.drones.moves_m, float) if mission.drones.moves_m else None

    def follow(self, pose: Pose, action: Any, on_air: Array) -> Order:
        """A drone that is off the air stays as it is. A NaN or infinite move is a FloatingPointError."""
        has_targets = isinstance(action, Action)
        moves_m = _numbers(action.move_m if has_targets else action, "moves", pose.xy_m.shape)
        allowed_m = moves_m if self._choices_m is None else self._nearest_choices(moves_m, self._choices_m)
        ordered = Pose(
            _fly(pose.xy_m, allowed_m, on_air, self._max_move_m, self._area_m),
            pose.altitude_m,
            pose.tx_power_dbm,
        )
        if has_targets:
            ordered.altitude_m = self._towards(pose.altitude_m, action.altitude_m, "altitude_m", on_air)
            ordered.tx_power_dbm = self._towards(
                pose.tx_power_dbm, action.tx_power_dbm, "tx_power_dbm", on_air
            )
        return Order(moves_m, ordered)

    def _nearest_choices(self, moves_m: Array, choices_m: Array) -> Array:
        if not np.isfinite(moves_m).all():
            raise FloatingPointError
        chosen_m: Array = choices_m[nearest_move(moves_m, choices_m)]
        return chosen_m

    def climb(self, from_m: Array, to_m: Array) -> Array:
        reached_m: Array = np.minimum(
            np.maximum(to_m, from_m - self._max_climb_m), from_m + self._max_climb_m
        )
        return reached_m

    def _towards(self, present: Array | None, given: Any, name: str, on_air: Array) -> Array | None:
        if given is None:
            return present
        target = _numbers(given, name, on_air.shape)
        if not np.isfinite(target).all():
            raise ContractError(f"a target {name} is NaN or infinite")
        if present is None:
            return None
        low, high = self._controls[name]
        target = np.minimum(np.maximum(target, low), high)
        return np.where(on_air, self.climb(present, target) if name == "altitude_m" else target, present)


def nearest_move(moves_m: Array, choices_m: Array) -> Array:
    """The index of the nearest choice (K, 2) to each move (..., 2). The first wins a tie."""
    index: Array = (np.square(choices_m).sum(1) - 2 * moves_m @ choices_m.T).argmin(-1)
    return index


def _numbers(given: Any, name: str, shape: tuple[int, ...]) -> Array:
    try:
        array = np.asarray(given).astype(np.float64, order="C", casting="same_kind", copy=False)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ContractError(f"{name} must be an array of numbers, not {given!r:.30} ({error})") from None
    if array.shape != shape:
        axes = "episodes, drones, xy" if name == "moves" else "episodes, drones"
        raise ContractError(f"{name} must have the shape {shape} ({axes}), not {array.shape}")
    return array


@kernel
def _fly(xy_m: Array, moves_m: Array, on_air: Array, max_move_m: float, area_m: Array) -> Array:
    """New positions: each move is shortened along its direction, then clipped to the area."""
    arrived = xy_m.copy()
    for b in range(xy_m.shape[0]):
        for u in range(xy_m.shape[1]):
            dx, dy = moves_m[b, u, 0], moves_m[b, u, 1]
            if not (math.isfinite(dx) and math.isfinite(dy)):
                raise FloatingPointError
            if on_air[b, u]:
                half_length = math.hypot(dx / 2, dy / 2)  # halved, so that no finite move overflows
                scale = max_move_m / 2 / half_length if half_length > max_move_m / 2 else 1.0
                arrived[b, u, 0] = min(max(xy_m[b, u, 0] + dx * scale, 0.0), area_m[0])
                arrived[b, u, 1] = min(max(xy_m[b, u, 1] + dy * scale, 0.0), area_m[1])
    return arrived
