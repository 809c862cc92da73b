"""The second stage of a step: what may not be flown is shortened or cancelled, and flagged."""

import math
from dataclasses import replace

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.reach import Reach
from hoverbench.simulation.zones import Zones


class Airspace:
    def __init__(self, mission: Mission) -> None:
        self._zones = Zones.of(mission.site.no_fly) if mission.site.no_fly else None
        self._reach = Reach(mission) if mission.base else None
        self._separation_m = mission.drones.separation_m

    def clear(self, before: Pose, ordered: Pose) -> Pose:
        if self._zones:
            ordered = replace(ordered, xy_m=self._zones.stop(before.xy_m, ordered.xy_m))
        if self._reach:
            ordered = self._reach.shorten(before, ordered)
        if self._separation_m:
            ordered = replace(ordered, xy_m=_keep_apart(before.xy_m, ordered.xy_m, self._separation_m))
            if self._reach and ordered.altitude_m is not None:  # a climb may be too much without its move
                ordered = self._reach.shorten(before, ordered)
        return ordered


@kernel
def _keep_apart(from_xy_m: Array, to_xy_m: Array, separation_m: float) -> Array:
    """Cancels every move that ends too close to another drone, until none does. No drone has priority."""
    ends_m, drones = to_xy_m.copy(), to_xy_m.shape[1]
    cancelled, pending = np.empty(drones, np.bool_), np.empty(drones, np.bool_)
    for b in range(len(ends_m)):
        end_m, pending[:] = ends_m[b], True
        while pending.any():
            cancelled[:] = False
            for u in range(drones):
                for v in range(drones if pending[u] else 0):
                    dx, dy = end_m[u, 0] - end_m[v, 0], end_m[u, 1] - end_m[v, 1]
                    if u != v and math.sqrt(dx * dx + dy * dy) < separation_m:
                        cancelled[u] = cancelled[v] = True
            # A drone that is back at its start may now be in the way of another.
            for u in range(drones):
                pending[u] = cancelled[u] and (
                    end_m[u, 0] != from_xy_m[b, u, 0] or end_m[u, 1] != from_xy_m[b, u, 1]
                )
                if pending[u]:
                    end_m[u, 0], end_m[u, 1] = from_xy_m[b, u, 0], from_xy_m[b, u, 1]
    return ends_m
