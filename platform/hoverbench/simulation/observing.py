"""Turns the simulator's state into what one level may see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.components.observation import Observation
from hoverbench.simulation.backhaul import CUT_OFF
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.radio import Service


@dataclass
class Scene:
    """One moment. Each of its properties is the observation's field of that name, as a fresh array."""

    mission: Mission
    step: int
    pose: Pose
    service: Service
    on_air: Array
    future: Callable[[], tuple[Array, Array]]

    def observe(self, visible: Sequence[str], battery: Array) -> Observation:
        fleet, service = self.mission.drones, self.service
        slots = len(self.on_air), fleet.count, fleet.capacity
        xy_m, mask = np.zeros((*slots, 2), np.float32), np.zeros(slots, bool)
        coverage = _list_served(service.server, service.active, service.offers.user_xy_m, xy_m, mask)
        ready = {
            "step": self.step,
            "coverage": coverage,
            "drone_xy_m": self.pose.xy_m.copy(),
            "battery": battery,
            "on_air": self.on_air.copy(),
            "served_xy_m": xy_m,
            "served_mask": mask,
        }
        return Observation(ready, visible, self.__getattribute__)

    @property
    def altitude_m(self) -> Array:
        return self.pose.altitudes_m(self.mission)

    @property
    def tx_power_dbm(self) -> Array:
        return self.pose.powers_dbm(self.mission)

    @property
    def has_backhaul(self) -> Array:
        next_hops = self.service.next_hops
        return np.ones_like(self.on_air) if next_hops is None else np.not_equal(next_hops, CUT_OFF)

    @property
    def served_sinr(self) -> Array:
        fleet = self.mission.drones
        return _by_drone(self.service.sinr, self.service.server, fleet.count, fleet.capacity)

    @cached_property
    def _in_sight(self) -> Array:
        ground_m2 = self.service.offers.ground_m2[:, : self.mission.drones.count]
        mask: Array = (ground_m2 <= np.float32(self.mission.drones.sensing_m) ** 2) & self.service.active[
            :, None
        ]
        return mask

    @property
    def near_user_mask(self) -> Array:
        return self._in_sight.copy()

    @property
    def near_user_xy_m(self) -> Array:
        return _masked(self.service.offers.user_xy_m, self._in_sight)

    @property
    def near_user_served(self) -> Array:
        served: Array = self._in_sight & (self.service.server >= 0)[:, None]
        return served

    @property
    def near_drone_mask(self) -> Array:
        xy_m, fleet = self.pose.xy_m, self.mission.drones
        near = np.sqrt(np.square(xy_m[:, :, None] - xy_m[:, None]).sum(3)) <= fleet.sensing_m
        mask: Array = near & self.on_air[:, None] & ~np.eye(fleet.count, dtype=bool)
        return mask

    @property
    def near_drone_xy_m(self) -> Array:
        return _masked(self.pose.xy_m, self.near_drone_mask)

    @property
    def user_xy_m(self) -> Array:
        return self.service.offers.user_xy_m.copy()

    @property
    def user_active(self) -> Array:
        return self.service.active.copy()

    @property
    def server(self) -> Array:
        return self.service.server.copy()

    @property
    def rate_mbps(self) -> Array:
        return self.service.rate_mbps.copy()

    @property
    def future_xy_m(self) -> Array:
        return self.future()[0][:, self.step + 1 :]

    @property
    def future_active(self) -> Array:
        return self.future()[1][:, self.step + 1 :]


@kernel
def _masked(xy_m: Array, mask: Array) -> Array:
    """Points (B, N, 2) as each drone sees them through its mask (B, U, N)."""
    episodes, drones, points = mask.shape
    seen_m = np.empty((episodes, drones, points, 2), xy_m.dtype)
    for b in range(episodes):
        for u in range(drones):
            for n in range(points):
                seen_m[b, u, n, 0] = xy_m[b, n, 0] if mask[b, u, n] else 0
                seen_m[b, u, n, 1] = xy_m[b, n, 1] if mask[b, u, n] else 0
    return seen_m


@kernel
def _by_drone(values: Array, server: Array, drones: int, capacity: int) -> Array:
    """Users' values (B, N) in the slots of `_list_served`."""
    slots = np.zeros((len(server), drones, capacity), np.float32)
    for b in range(len(server)):
        load = np.zeros(drones, np.int64)
        for n, u in enumerate(server[b]):
            if 0 <= u < drones:
                slots[b, u, load[u]] = values[b, n]
                load[u] += 1
    return slots


@kernel
def _list_served(server: Array, active: Array, user_xy_m: Array, xy_m: Array, mask: Array) -> Array:
    """Puts each drone's users, in index order, into its slots (B, U, K), and returns the coverage (B,)."""
    (episodes, users), drones = server.shape, mask.shape[1]
    coverage, load = np.empty(episodes), np.empty(drones, np.int32)
    for b in range(episodes):
        own, source, target, served, wanted = server[b], user_xy_m[b], xy_m[b], 0, 0
        for u in range(drones):
            load[u] = 0
        for n in range(users):
            v = np.uint32(own[n])  # unsigned, so that one test also rules out -1
            if v < drones:
                slot = np.uint32(load[v])
                target[v, slot, 0], target[v, slot, 1] = source[n, 0], source[n, 1]
                load[v] += 1
        for u in range(drones):
            for k in range(load[u]):
                mask[b, u, k] = True
        for n in range(users):
            served, wanted = served + (own[n] >= 0), wanted + active[b, n]
        coverage[b] = served / wanted if wanted else 1.0
    return coverage
