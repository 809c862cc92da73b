"""Shortest ways round no-fly zones, through the graph of the corners that see each other."""

import math
from functools import lru_cache

import numpy as np

from hoverbench.components.mission import Array, Ring
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.zones import Zones, free_share

_MARGIN_M = 0.1  # by which a route passes a corner
_EDGES_AT_ONCE = 32


class Routes:
    def __init__(self, rings: tuple[Ring, ...], area_m: tuple[float, float]) -> None:
        from scipy.sparse.csgraph import shortest_path

        self._zones = zones = Zones.of(rings)
        corners_m = np.concatenate([_turning_points(np.array(ring)) for ring in rings])
        usable = ((corners_m >= 0) & (corners_m <= area_m)).all(1) & ~zones.contain(corners_m)
        self._corners_m = corners_m[usable]
        legs_m = _legs(self._corners_m, zones.starts_m, zones.directions, zones.lengths_m)
        self._between_m = np.ascontiguousarray(shortest_path(legs_m)) if usable.any() else legs_m

    @staticmethod
    @lru_cache(8)
    def of(rings: tuple[Ring, ...], area_m: tuple[float, float]) -> "Routes":
        return Routes(rings, area_m)

    def first_leg(self, from_xy_m: Array, to_xy_m: Array) -> tuple[Array, Array]:
        """For points (..., 2): where to head first, and the whole way's length, infinite if there is none."""
        starts_m, goals_m = (
            np.array(end, np.float64, order="C").reshape(-1, 2) for end in (from_xy_m, to_xy_m)
        )
        zones = self._zones
        via_m, length_m = _route(
            starts_m,
            goals_m,
            self._corners_m,
            self._between_m,
            zones.starts_m,
            zones.directions,
            zones.lengths_m,
        )
        return via_m.reshape(to_xy_m.shape), length_m.reshape(to_xy_m.shape[:-1])


def _turning_points(ring_m: Array) -> Array:
    """Just outside each corner that juts out. A shortest way turns nowhere else."""
    ring = ring_m[:, 0] + 1j * ring_m[:, 1]
    arriving, leaving = np.sign(ring - np.roll(ring, 1)), np.sign(np.roll(ring, -1) - ring)
    outside = (ring + _MARGIN_M * np.sign(arriving - leaving))[(leaving / arriving).imag > 1e-12]
    return np.column_stack([outside.real, outside.imag])


@kernel
def _leg_m(from_m: Array, to_m: Array, starts_m: Array, directions: Array, lengths_m: Array) -> float:
    """The straight distance, or infinity if a zone is in the way."""
    for first in range(0, len(lengths_m), _EDGES_AT_ONCE):
        part = slice(first, first + _EDGES_AT_ONCE)
        if free_share(from_m, to_m, starts_m[part], directions[part], lengths_m[part]) < 1:
            return math.inf
    return _distance_m(from_m, to_m)


@kernel
def _distance_m(from_m: Array, to_m: Array) -> float:
    return math.sqrt((to_m[0] - from_m[0]) ** 2 + (to_m[1] - from_m[1]) ** 2)


@kernel
def _legs(corners_m: Array, starts_m: Array, directions: Array, lengths_m: Array) -> Array:
    legs_m = np.zeros((len(corners_m), len(corners_m)))
    for i in range(len(corners_m)):
        for j in range(i):
            legs_m[i, j] = legs_m[j, i] = _leg_m(corners_m[i], corners_m[j], starts_m, directions, lengths_m)
    return legs_m


@kernel
def _route(
    from_m: Array,
    to_m: Array,
    corners_m: Array,
    between_m: Array,
    starts_m: Array,
    directions: Array,
    lengths_m: Array,
) -> tuple[Array, Array]:
    via_m, length_m = to_m.copy(), np.empty(len(to_m))
    count = len(corners_m)
    detours_m, first_m, last_m = np.empty(count), np.empty(count), np.empty(count)
    for k in range(len(to_m)):
        length_m[k] = _leg_m(from_m[k], to_m[k], starts_m, directions, lengths_m)
        if length_m[k] < math.inf:
            continue
        for c in range(count):
            detours_m[c] = _distance_m(from_m[k], corners_m[c]) + _distance_m(corners_m[c], to_m[k])
        # No way through a corner is shorter than its detour, so only the nearest few need a look.
        order = detours_m.argsort()
        for rank, c in enumerate(order):
            if detours_m[c] >= length_m[k]:
                break
            first_m[c] = _leg_m(from_m[k], corners_m[c], starts_m, directions, lengths_m)
            last_m[c] = _leg_m(to_m[k], corners_m[c], starts_m, directions, lengths_m)
            if first_m[c] <= 1e-6:  # a drone that stands on a corner must head for the next
                first_m[c] = math.inf
            for other in order[: rank + 1]:
                for first, last in ((c, other), (other, c)):
                    whole_m = first_m[first] + between_m[first, last] + last_m[last]
                    if whole_m < length_m[k]:
                        length_m[k] = whole_m
                        via_m[k, 0], via_m[k, 1] = corners_m[first, 0], corners_m[first, 1]
    return via_m, length_m
