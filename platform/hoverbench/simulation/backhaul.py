"""Which drones a chain of hops joins to the base's mast."""

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.scenario.schema import Backhaul
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.radio_kernels import ground_m2
from hoverbench.simulation.terrain import Ground

TO_MAST, CUT_OFF = -1, -2


class Chains:
    def __init__(self, mission: Mission, backhaul: Backhaul) -> None:
        self._mission, self._backhaul = mission, backhaul
        self._ground = Ground.of(mission.site.terrain) if mission.site.terrain else None

    def next_hops(self, pose: Pose, on_air: Array) -> Array:
        """For each drone (B, U), the next drone on a chain of fewest hops, or TO_MAST, or CUT_OFF."""
        episodes, drones = on_air.shape
        xy_m, above_m = np.empty((episodes, drones + 1, 2)), np.empty((episodes, drones + 1))
        xy_m[:, :-1], xy_m[:, -1] = pose.xy_m, self._mission.base_xy_m
        above_m[:, :-1], above_m[:, -1] = pose.altitudes_m(self._mission), self._backhaul.mast_m
        antenna_m = above_m + self._ground.height_m(xy_m) if self._ground else above_m
        hops = _within_range(xy_m, antenna_m, self._backhaul.range_m)
        return _search(self._ground.in_sight(xy_m, antenna_m, hops) if self._ground else hops, on_air)

    def is_beyond(self, pose: Pose, next_hops: Array, xy_m: Array) -> Array:
        """Whether points (B, N, 2) lie over a hop from the mast and from every drone that has a chain."""
        ends_m = np.where(next_hops[..., None] == CUT_OFF, self._mission.base_xy_m, pose.xy_m)
        nearest_m2 = np.minimum(
            ground_m2(ends_m, xy_m).min(1), np.square(xy_m - self._mission.base_xy_m).sum(2)
        )
        return np.asarray(nearest_m2 > self._backhaul.range_m**2)


@kernel
def _within_range(xy_m: Array, antenna_m: Array, range_m: float) -> Array:
    episodes, nodes = antenna_m.shape
    hops = np.zeros((episodes, nodes, nodes), np.bool_)
    for b in range(episodes):
        for i in range(nodes):
            for j in range(i):
                dx = xy_m[b, i, 0] - xy_m[b, j, 0]
                dy = xy_m[b, i, 1] - xy_m[b, j, 1]
                dz = antenna_m[b, i] - antenna_m[b, j]
                hops[b, i, j] = hops[b, j, i] = dx * dx + dy * dy + dz * dz <= range_m * range_m
    return hops


@kernel
def _search(hops: Array, on_air: Array) -> Array:
    """Breadth first from the mast, which is the last node."""
    episodes, drones = on_air.shape
    next_hops, queue = np.full((episodes, drones), CUT_OFF), np.empty(drones + 1, np.int64)
    for b in range(episodes):
        queue[0], done, reached = drones, 0, 1
        while done < reached:
            node, done = queue[done], done + 1
            for u in range(drones):
                if next_hops[b, u] == CUT_OFF and on_air[b, u] and hops[b, node, u]:
                    next_hops[b, u], queue[reached] = TO_MAST if node == drones else node, u
                    reached += 1
    return next_hops
