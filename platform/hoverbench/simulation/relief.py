"""The batteries' stage with a base: drones fly out and home, and a relief arrives as each one leaves."""

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.scenario.schema import Base
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.pools import Depot
from hoverbench.simulation.reach import ROUNDING_KJ, Reach


class Relief:
    def __init__(self, mission: Mission, base: Base, start: Pose) -> None:
        self._mission, self._reach, shape = mission, Reach(mission), start.xy_m.shape[:2]
        self._full_kj = mission.drones.battery_wh * 3.6
        self._reserve_kj = self._full_kj * mission.drones.reserve
        self.depots = [Depot(base) for _ in start.xy_m]
        self._trip, self._steps = self._reach.trip(start), 0  # of the present pose
        self._charge_kj, self._occupied = np.full(shape, self._full_kj), np.zeros(shape, bool)
        self._has_flown = np.zeros(shape, bool)
        # What has happened since the last step was charged.
        self._transit_kj, self._arrived = np.zeros(shape), np.zeros(shape, bool)
        self._last_on_air: Array = self._occupied
        self.relieved = self._arrived.copy()  # in the last step

    @property
    def level(self) -> Array:
        level: Array = self._charge_kj / self._full_kj
        return level

    def available(self, working: Array | None) -> Array:
        """Which stations have a drone for the coming step. A failed drone flies home."""
        wanted = np.ones_like(self._occupied) if working is None else working
        if self._steps == self._mission.steps:
            return np.logical_and(self._last_on_air, wanted)
        self._send_home(self._occupied & ~wanted)
        self._send_out(~self._occupied & wanted)
        return self._occupied.copy()

    def relieve(self, before: Pose, after: Pose) -> Array:
        """Replaces each drone that could not get home after this step. Returns which stations have one."""
        self._flown_m, self._step_kj = self._reach.flight.cost(before, after)
        self._next_trip = self._reach.trip(after)
        short = self._charge_kj - self._step_kj < self._reserve_kj + self._next_trip.home_kj - 2 * ROUNDING_KJ
        short &= self._occupied
        self._send_home(short)
        self._send_out(short)
        return self._occupied.copy()

    def drain(self, before: Pose, after: Pose, on_air: Array) -> tuple[Array, Array, Array, Array]:
        """As for `Batteries`, after `relieve` on the same poses. The last step adds the flights home."""
        step_kj = np.where(on_air, self._step_kj, 0.0)
        self._charge_kj -= step_kj
        self._trip, self._steps, self._last_on_air = self._next_trip, self._steps + 1, on_air
        if self._steps == self._mission.steps:
            level_kj = self._charge_kj.copy()
            self._send_home(self._occupied.copy())
            self._charge_kj = level_kj  # the last observation shows the drones on station
        drone_kj, self.relieved = step_kj + self._transit_kj, self._arrived
        self._transit_kj, self._arrived = np.zeros_like(step_kj), np.zeros_like(on_air)
        return self._flown_m, drone_kj, drone_kj.sum(1), self.relieved.sum(1)

    def totals(self) -> dict[str, Array]:
        by_episode = [depot.totals(self._mission.steps * self._mission.step_s) for depot in self.depots]
        return {name: np.array([totals[name] for totals in by_episode], float) for name in by_episode[0]}

    def _send_home(self, leaving: Array) -> None:
        now_s, trip = self._steps * self._mission.step_s, self._trip
        for b, u in zip(*leaving.nonzero(), strict=True):
            share = (self._charge_kj[b, u] - trip.home_kj[b, u]) / self._full_kj
            self.depots[b].land(int(u), now_s + trip.home_s[b, u], share)
            self._transit_kj[b, u] += trip.home_kj[b, u]
            self._occupied[b, u], self._charge_kj[b, u] = False, self._full_kj

    def _send_out(self, vacant: Array) -> None:
        """A relief that arrives now was launched as long ago as the way out takes."""
        now_s, trip = self._steps * self._mission.step_s, self._trip
        for b, u in zip(*vacant.nonzero(), strict=True):
            if self.depots[b].launch(int(u), now_s - trip.out_s[b, u]):
                self._transit_kj[b, u] += trip.out_kj[b, u]
                self._occupied[b, u], self._charge_kj[b, u] = True, self._full_kj - trip.out_kj[b, u]
                self._arrived[b, u], self._has_flown[b, u] = self._has_flown[b, u], True
