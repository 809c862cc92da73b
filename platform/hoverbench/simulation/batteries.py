"""The third stage of a step: energy is charged, and a drone that runs low is replaced in place."""

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.simulation.conditions import whole_steps
from hoverbench.simulation.flight import Flight
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.motion import Pose


class Batteries:
    def __init__(self, mission: Mission, start: Pose) -> None:
        fleet, shape = mission.drones, start.xy_m.shape[:2]
        self._flight = Flight(mission)
        self._full_kj = fleet.battery_wh * 3.6
        self._reserve_kj = self._full_kj * fleet.reserve
        self._swap_steps = whole_steps(fleet.swap_s, mission.step_s)
        self._charge_kj, self._takeoff_kj = np.full(shape, self._full_kj), self._flight.takeoff_kj(start)
        self._grounded, self._swap_wait = np.ones(shape, bool), np.zeros(shape, np.int64)
        self._ready = np.ones(shape, bool)  # not waiting for a swap

    @property
    def level(self) -> Array:
        level: Array = self._charge_kj / self._full_kj
        return level

    def available(self, working: Array | None) -> Array:
        """Which stations have a drone for the coming step."""
        return self._ready if working is None else self._ready & working

    def drain(self, before: Pose, after: Pose, on_air: Array) -> tuple[Array, Array, Array, Array]:
        """Each drone's metres and kJ, (B, U); and the fleet's kJ and swaps, (B,)."""
        flown_m, drone_kj = self._flight.cost(before, after)
        if before.altitude_m is not None:
            self._takeoff_kj = self._flight.takeoff_kj(before)
        fleet_kj, swaps = _drain(
            drone_kj,
            self._takeoff_kj,
            on_air,
            self._charge_kj,
            self._grounded,
            self._swap_wait,
            self._full_kj,
            self._reserve_kj,
            self._swap_steps,
        )
        if self._swap_steps:
            self._ready = self._swap_wait == 0
        return flown_m, drone_kj, fleet_kj, swaps


@kernel
def _drain(
    drone_kj: Array,
    takeoff_kj: Array,
    on_air: Array,
    charge_kj: Array,
    grounded: Array,
    swap_wait: Array,
    full_kj: float,
    reserve_kj: float,
    swap_steps: int,
) -> tuple[Array, Array]:
    """Updates the batteries, and `drone_kj` to what each drone really spent."""
    fleet_kj, swaps = np.empty(len(drone_kj)), np.empty(len(drone_kj), np.int64)
    for b in range(drone_kj.shape[0]):
        fleet_kj[b], swaps[b] = 0.0, 0
        for u in range(drone_kj.shape[1]):
            if on_air[b, u]:
                if grounded[b, u]:
                    drone_kj[b, u] += takeoff_kj[b, u]
                fleet_kj[b] += drone_kj[b, u]
                charge_kj[b, u] -= drone_kj[b, u]
                grounded[b, u] = charge_kj[b, u] < reserve_kj
                if grounded[b, u]:
                    swaps[b] += 1
                    charge_kj[b, u], swap_wait[b, u] = full_kj, swap_steps
            else:
                # Whatever takes this drone's place is full, and has yet to climb.
                drone_kj[b, u], charge_kj[b, u], grounded[b, u] = 0.0, full_kj, True
                swap_wait[b, u] = max(swap_wait[b, u] - 1, 0)
    return fleet_kj, swaps
