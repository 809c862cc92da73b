"""Hills: the height of the ground, the climb over it, lines of sight, and the diffraction of radio waves."""

import math
from functools import lru_cache

import numpy as np

from hoverbench.components.mission import Array, Links, Mission, Terrain
from hoverbench.simulation.jit import kernel

EARTH_RADIUS_M = 4 / 3 * 6_371_000  # the effective one, for a standard atmosphere
_PROFILE_POINTS = 40
# From the user's end, where the ray is lowest and a small rise matters most.
_SHARES = ((np.arange(1, _PROFILE_POINTS + 1) / (_PROFILE_POINTS + 1)) ** 1.5).astype(np.float32)
_MOST_TRACK_POINTS = 64


class Ground:
    def __init__(self, terrain: Terrain) -> None:
        padded = np.pad(terrain.heights_m, ((0, 1), (0, 1)), "edge").astype(np.float32)
        here, east, north, beyond = padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]
        # For each cell, the four terms of its bilinear surface side by side in memory.
        self._patches = np.stack([here, east - here, north - here, beyond - north - east + here], axis=2)
        self._cell_m = terrain.cell_m

    @staticmethod
    @lru_cache(4)
    def of(terrain: Terrain) -> "Ground":
        return Ground(terrain)

    def height_m(self, xy_m: Array) -> Array:
        """Under points (..., 2)."""
        return _heights(self._patches, _points(xy_m) / self._cell_m).reshape(xy_m.shape[:-1])

    def ascent_m(self, from_xy_m: Array, to_xy_m: Array) -> Array:
        """The sum of the ground's rises along straight flights."""
        starts, ends = (_points(xy_m) / self._cell_m for xy_m in np.broadcast_arrays(from_xy_m, to_xy_m))
        return _ascents(self._patches, starts, ends).reshape(
            np.broadcast_shapes(from_xy_m.shape, to_xy_m.shape)[:-1]
        )

    def in_sight(self, xy_m: Array, antenna_m: Array, wanted: Array) -> Array:
        """Which `wanted` pairs (B, K, K) of antennas (B, K, 2), this far above sea level, see each other."""
        return _sight(self._patches, xy_m / self._cell_m, antenna_m, wanted)

    def diffraction_db(self, mission: Mission, links: Links) -> Array:
        """The loss that the ground adds to each link, (B, S, N)."""
        above_m = np.broadcast_to(
            links.height_gap_m + mission.users.height_m, (*links.ground_m2.shape[:2], 1)
        )[..., 0]
        stations = np.dstack([links.drone_xy_m / self._cell_m, above_m]).astype(np.float32)
        users = (links.user_xy_m / np.float32(self._cell_m)).astype(np.float32, copy=False)
        distance_m = np.maximum(links.ground_m, np.float32(1))
        wavelength_m = 0.2998 / mission.radio.carrier_ghz
        edge = _edges(
            self._patches, stations, users, mission.users.height_m, distance_m, _SHARES, wavelength_m
        )
        return bullington_db(edge, distance_m)


def _points(xy_m: Array) -> Array:
    return np.ascontiguousarray(xy_m, np.float64).reshape(-1, 2)


def bullington_db(edge: Array, distance_m: Array) -> Array:
    """The loss of ITU-R P.526 and P.1812, from the diffraction parameter of a path's equivalent edge."""
    beyond = np.maximum(edge, -0.78) - 0.1
    knife_db = np.where(edge > -0.78, 6.9 + 20 * np.log10(np.sqrt(beyond * beyond + 1) + beyond), 0)
    loss_db: Array = knife_db + (1 - np.exp(knife_db / -6)) * (10 + distance_m / 50_000)
    return loss_db


@kernel
def equivalent_edges(
    profiles_m: Array, shares: Array, distance_m: Array, wavelength_m: float, radius_m: float, edge: Array
) -> None:
    """Bullington's construction for N paths, whose inner points lie at these `shares` of their length.

    `profiles_m` (points, N) is the ground's height above the straight line between the antennas. Measured
    from that line, the standard's slopes s and r meet at an edge with v = sqrt(2 D s r / wavelength).
    """
    rise = np.full_like(edge, -np.inf)
    back = np.full_like(edge, -np.inf)
    grazing = np.full_like(edge, -np.inf)
    bulge_m, one = distance_m * distance_m / edge.dtype.type(2 * radius_m), edge.dtype.type(1)
    for k in range(len(shares)):
        span, profile_m = shares[k] * (one - shares[k]), profiles_m[k]
        near, far, fresnel = one / shares[k], one / (one - shares[k]), one / np.sqrt(span)
        for n in range(len(edge)):
            height_m = profile_m[n] + span * bulge_m[n]
            rise[n] = height_m * near if height_m * near > rise[n] else rise[n]
            back[n] = height_m * far if height_m * far > back[n] else back[n]
            grazing[n] = height_m * fresnel if height_m * fresnel > grazing[n] else grazing[n]
    for n in range(len(edge)):
        height_m = np.sqrt(rise[n] * back[n]) if rise[n] > 0 else grazing[n]
        edge[n] = height_m * np.sqrt(2 / (wavelength_m * distance_m[n]))


@kernel
def _edges(
    patches: Array,
    stations: Array,
    users: Array,
    user_height_m: float,
    distance_m: Array,
    shares: Array,
    wavelength_m: float,
) -> Array:
    """The diffraction parameter of every link. `stations` holds x, y and the height above the ground."""
    episodes, count, crowd = distance_m.shape
    edges, profiles_m = np.empty(distance_m.shape, np.float32), np.empty((len(shares), crowd), np.float32)
    xs, ys, user_m = np.empty(crowd, np.float32), np.empty(crowd, np.float32), np.empty(crowd, np.float32)
    east, north, cell = np.empty(crowd, np.float32), np.empty(crowd, np.float32), np.empty(crowd, np.uint32)
    terms, width = patches.reshape(-1, 4), np.int32(patches.shape[1])
    last_x, last_y, zero = np.float32(patches.shape[1] - 1), np.float32(patches.shape[0] - 1), np.float32(0)
    alike = 0  # how many episodes before this one had the same users
    for b in range(episodes):
        alike = alike + 1 if b and np.array_equal(users[b], users[b - 1]) else 0
        for n in range(0 if alike else crowd):
            xs[n], ys[n] = users[b, n, 0], users[b, n, 1]
            user_m[n] = _height(patches, xs[n], ys[n]) + user_height_m
        for s in range(count):
            # The placements of a search differ in few drones, so most rows have just been worked out.
            twins = [k for k in range(b - min(alike, 2), b) if np.array_equal(stations[k, s], stations[b, s])]
            if twins:
                for n in range(crowd):
                    edges[b, s, n] = edges[twins[0], s, n]
                continue
            x, y = stations[b, s, 0], stations[b, s, 1]
            antenna_m = np.float32(_height(patches, x, y) + stations[b, s, 2])
            for k in range(len(shares)):
                share, profile_m = shares[k], profiles_m[k]
                for n in range(crowd):  # apart from the look-ups below, this loop is vectorised
                    at_x, at_y = xs[n] + share * (x - xs[n]), ys[n] + share * (y - ys[n])
                    at_x, at_y = min(max(at_x, zero), last_x), min(max(at_y, zero), last_y)
                    column, row = np.int32(at_x), np.int32(at_y)
                    east[n], north[n] = at_x - np.float32(column), at_y - np.float32(row)
                    cell[n] = row * width + column
                for n in range(crowd):
                    c = cell[n]
                    profile_m[n] = (
                        terms[c, 0] + terms[c, 1] * east[n] + (terms[c, 2] + terms[c, 3] * east[n]) * north[n]
                    )
                for n in range(crowd):
                    profile_m[n] -= user_m[n] + share * (antenna_m - user_m[n])
            equivalent_edges(profiles_m, shares, distance_m[b, s], wavelength_m, EARTH_RADIUS_M, edges[b, s])
    return edges


@kernel
def _height(patches: Array, x: float, y: float) -> float:
    """At a point given in cells. Beyond the grid, its edge goes on."""
    x, y = min(max(x, 0.0), patches.shape[1] - 1.0), min(max(y, 0.0), patches.shape[0] - 1.0)
    row, column = int(y), int(x)
    level_m = patches[row, column, 0] + patches[row, column, 1] * (x - column)
    slope_m = patches[row, column, 2] + patches[row, column, 3] * (x - column)
    return float(level_m + slope_m * (y - row))


@kernel
def _heights(patches: Array, points: Array) -> Array:
    heights_m = np.empty(len(points))
    for k in range(len(points)):
        heights_m[k] = _height(patches, points[k, 0], points[k, 1])
    return heights_m


@kernel
def _track_points(dx: float, dy: float) -> int:
    return min(math.ceil(math.sqrt(dx * dx + dy * dy)), _MOST_TRACK_POINTS)


@kernel
def _ascents(patches: Array, starts: Array, ends: Array) -> Array:
    ascents_m = np.zeros(len(starts))
    for k in range(len(starts)):
        x, y, dx, dy = starts[k, 0], starts[k, 1], ends[k, 0] - starts[k, 0], ends[k, 1] - starts[k, 1]
        points, last_m = _track_points(dx, dy), _height(patches, x, y)
        for point in range(1, points + 1):
            height_m = _height(patches, x + dx * point / points, y + dy * point / points)
            ascents_m[k] += max(height_m - last_m, 0.0)
            last_m = height_m
    return ascents_m


@kernel
def _sight(patches: Array, places: Array, antenna_m: Array, wanted: Array) -> Array:
    seen = wanted.copy()
    for b in range(len(seen)):
        for i in range(seen.shape[1]):
            for j in range(i):
                x = places[b, i, 0]
                y = places[b, i, 1]
                dx = places[b, j, 0] - places[b, i, 0]
                dy = places[b, j, 1] - places[b, i, 1]
                points = _track_points(dx, dy) if seen[b, i, j] else 0
                for point in range(1, points):
                    share = point / points
                    if _height(patches, x + share * dx, y + share * dy) > antenna_m[b, i] + share * (
                        antenna_m[b, j] - antenna_m[b, i]
                    ):
                        seen[b, i, j] = seen[b, j, i] = False
                        break
    return seen
