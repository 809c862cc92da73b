"""The geometry of no-fly zones: what lies inside, and where a straight flight first meets one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from hoverbench import limits
from hoverbench.components.mission import Array, Ring
from hoverbench.scenario.parameters import BadKeyError
from hoverbench.simulation.jit import kernel

_CLEARANCE_M = 1e-3  # a drone stops this far outside, so that no rounding puts it inside


def merge_zones(polygons: Sequence[Sequence[tuple[float, float]]]) -> tuple[Ring, ...]:
    """The outlines of their union, each with the zone on its left."""
    import shapely

    shapes = []
    for k, corners in enumerate(polygons):
        if len(set(corners)) < 3:
            raise BadKeyError(f"site.no_fly.{k}", "a polygon needs at least three different [x, y] corners")
        shapes.append(shapely.Polygon(corners))
        if not shapes[-1].is_valid:
            reason = shapely.is_valid_reason(shapes[-1])
            raise BadKeyError(f"site.no_fly.{k}", f"the polygon crosses itself or has no area: {reason}")
    return outlines(shapely.union_all(shapes))


def outlines(shape: Any) -> tuple[Ring, ...]:
    import shapely

    if (corners := shapely.get_num_coordinates(shape)) > limits.ZONE_CORNERS:
        raise BadKeyError(
            "site.no_fly", f"has {corners:,} corners, above the limit of {limits.ZONE_CORNERS:,}"
        )
    tidy = shapely.orient_polygons(shapely.remove_repeated_points(shape))
    return tuple(tuple(ring.coords[:-1]) for ring in shapely.get_rings(shapely.get_parts(tidy)))


class Zones:
    def __init__(self, rings: tuple[Ring, ...]) -> None:
        import shapely

        self.starts_m = np.concatenate(rings)
        along_m = np.concatenate([np.roll(ring, -1, 0) - ring for ring in map(np.array, rings)])
        self.lengths_m = np.hypot(along_m[:, 0], along_m[:, 1])
        self.directions = along_m / self.lengths_m[:, None]
        self._shape = shapely.build_area(shapely.MultiLineString([[*ring, ring[0]] for ring in rings]))
        shapely.prepare(self._shape)

    @staticmethod
    @lru_cache(8)
    def of(rings: tuple[Ring, ...]) -> "Zones":
        return Zones(rings)

    def contain(self, xy_m: Array) -> Array:
        """An edge counts as outside."""
        import shapely

        return np.asarray(shapely.contains_xy(self._shape, xy_m[..., 0], xy_m[..., 1]))

    def stop(self, from_xy_m: Array, to_xy_m: Array) -> Array:
        """Where straight flights from outside the zones end, in the shape of `to_xy_m`."""
        starts_m = np.ascontiguousarray(np.broadcast_to(from_xy_m, to_xy_m.shape), np.float64).reshape(-1, 2)
        ends_m = np.array(to_xy_m, np.float64, order="C")
        _stop_at_edges(starts_m.copy(), ends_m.reshape(-1, 2), self.starts_m, self.directions, self.lengths_m)
        return ends_m


@kernel
def free_share(from_m: Array, to_m: Array, starts_m: Array, directions: Array, lengths_m: Array) -> float:
    """How much of one straight flight is flown before it meets an edge from outside."""
    share = 1.0
    for e in range(len(lengths_m)):
        ex, ey = directions[e, 0], directions[e, 1]
        x0, y0 = from_m[0] - starts_m[e, 0], from_m[1] - starts_m[e, 1]
        x1, y1 = to_m[0] - starts_m[e, 0], to_m[1] - starts_m[e, 1]
        before_m, after_m = x0 * ey - y0 * ex, x1 * ey - y1 * ex  # distances outside the edge's line
        if before_m > -1e-6 and after_m < _CLEARANCE_M / 2 and after_m < before_m - 1e-9:
            meeting = min(max(before_m / (before_m - after_m), 0.0), 1.0)
            along_m = (x0 + meeting * (x1 - x0)) * ex + (y0 + meeting * (y1 - y0)) * ey
            if -1e-6 <= along_m <= lengths_m[e] + 1e-6:
                share = min(share, max((before_m - _CLEARANCE_M) / (before_m - after_m), 0.0))
    return share


@kernel
def _stop_at_edges(from_m: Array, to_m: Array, starts_m: Array, directions: Array, lengths_m: Array) -> None:
    for k in range(len(from_m)):
        share = free_share(from_m[k], to_m[k], starts_m, directions, lengths_m)
        if share < 1:
            for axis in range(2):
                to_m[k, axis] = from_m[k, axis] + share * (to_m[k, axis] - from_m[k, axis])
