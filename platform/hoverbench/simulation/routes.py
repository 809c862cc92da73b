"""Shortest ways round no-fly zones, through the graph of the corners that see each other."""

import math
from functools import lru_cache

import numpy as np

from hoverbench.components.mission import Array, Ring
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.zones import Zones, free_share

_MARGIN_M = 0.1  # by which a route passes a corner


class Routes:
    def __init__(self, rings: tuple[Ring, ...], area_m: tuple[float, float]) -> None:
        from scipy.sparse.csgraph import shortest_path

        self._zones = zones = Zones.of(rings)
        corners_m = np.concatenate([_turning_points(np.array(ring)) for ring in rings])
        usable = ((corners_m >= 0) & (corners_m <= area_m)).all(1) & ~zones.contain(corners_m)
        self._corners_m = corners_m[usable]
        legs_m = _legs(self._corners_m, self._corners_m, zones.starts_m, zones.directions, zones.lengths_m)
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
def _legs(from_m: Array, to_m: Array, starts_m: Array, directions: Array, lengths_m: Array) -> Array:
    """The straight distance between each pair, or infinity where a zone is in the way."""
    legs_m = np.full((len(from_m), len(to_m)), np.inf)
    for i in range(len(from_m)):
        for j in range(len(to_m)):
            if free_share(from_m[i], to_m[j], starts_m, directions, lengths_m) == 1:
                legs_m[i, j] = math.hypot(to_m[j, 0] - from_m[i, 0], to_m[j, 1] - from_m[i, 1])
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
    via_m, length_m = to_m.copy(), np.full(len(to_m), np.inf)
    for k in range(len(to_m)):
        if free_share(from_m[k], to_m[k], starts_m, directions, lengths_m) == 1:
            length_m[k] = math.hypot(to_m[k, 0] - from_m[k, 0], to_m[k, 1] - from_m[k, 1])
            continue
        first_m = _legs(from_m[k : k + 1], corners_m, starts_m, directions, lengths_m)[0]
        last_m = _legs(to_m[k : k + 1], corners_m, starts_m, directions, lengths_m)[0]
        for i in range(len(corners_m)):
            # A drone that stands on a corner must head for the next.
            for j in range(len(corners_m) if 1e-6 < first_m[i] < length_m[k] else 0):
                whole_m = first_m[i] + between_m[i, j] + last_m[j]
                if whole_m < length_m[k]:
                    length_m[k], via_m[k, 0], via_m[k, 1] = whole_m, corners_m[i, 0], corners_m[i, 1]
    return via_m, length_m
