"""A permutation-invariant view of the whole scene from each drone, whose size depends on no count.

Users are pooled by weights that depend only on geometry and service, and each pool gives a vector
and two numbers. Other drones enter in order of distance.
"""

import math

import numpy as np

import hoverbench as hb

_CELL, _SERVED, _MISSED, _NEAR, _NEAR_UNSERVED, _UNSERVED, _ALL, _GROUPS = range(8)
_CLUSTER, _CONTESTS = _GROUPS, 4
_POOLS, _NEIGHBOURS = _GROUPS + 1 + _CONTESTS, 4
VECTORS = _POOLS + _NEIGHBOURS
SIZE = 4 * _POOLS + 7 * _NEIGHBOURS


@hb.kernel
def pool(
    drone_xy_m: hb.Array,
    centres_m: hb.Array,
    on_air: hb.Array,
    user_xy_m: hb.Array,
    active: hb.Array,
    server: hb.Array,
    cell_m: float,
    capacity: int,
    frequencies: int,
    threshold: float,
) -> hb.Array:
    """(B, U, SIZE): the vectors first, then each pool's length and mass, then the neighbours' state."""
    episodes, drones = on_air.shape
    features = np.zeros((episodes, drones, SIZE), np.float32)
    for b in range(episodes):
        places, present = drone_xy_m[b] / cell_m, np.flatnonzero(active[b])
        dx, dy = np.empty((drones, len(present))), np.empty((drones, len(present)))
        xs, ys = user_xy_m[b, :, 0][present] / cell_m, user_xy_m[b, :, 1][present] / cell_m
        for u in range(drones):
            for n in range(len(present)):
                dx[u, n], dy[u, n] = xs[n] - places[u, 0], ys[n] - places[u, 1]
        # Inverse squared distance, kept finite for a user right under a drone.
        closeness, nearest = 1 / (dx * dx + dy * dy + 1e-3), np.full(len(present), -1)
        for u in range(drones):
            for n in range(len(present) if on_air[b, u] else 0):
                if nearest[n] < 0 or closeness[u, n] > closeness[nearest[n], n]:
                    nearest[n] = u
        pools = np.zeros((drones, _POOLS, 3))
        _pool_groups(pools, dx, dy, closeness, nearest, server[b][present], capacity)
        _pool_contests(pools, dx, dy, closeness, nearest, on_air[b], capacity, frequencies, threshold)
        pools[:, _CLUSTER, :2] = centres_m[b] / cell_m - places
        for u in range(drones):
            row = features[b, u]
            for g in range(_POOLS):
                row[2 * VECTORS + 2 * g] = _put(row, g, pools[u, g, 0], pools[u, g, 1])
                row[2 * VECTORS + 2 * g + 1] = pools[u, g, 2]
            gaps = (places[:, 0] - places[u, 0]) ** 2 + (places[:, 1] - places[u, 1]) ** 2
            gaps[u] = np.inf
            gaps[~on_air[b]] = np.inf
            for k in range(_NEIGHBOURS):
                v = np.argmin(gaps)
                if gaps[v] == np.inf:
                    break
                gaps[v], at = np.inf, 2 * VECTORS + 2 * _POOLS + 5 * k
                row[at] = 1 - _put(row, _POOLS + k, places[v, 0] - places[u, 0], places[v, 1] - places[u, 1])
                row[at + 1] = pools[v, _SERVED, 2]
                row[at + 2] = pools[v, _CELL, 2]
                row[at + 3] = pools[v, _MISSED, 2]
                row[at + 4] = (u - v) % frequencies == 0
    return features


@hb.kernel
def _put(row: hb.Array, slot: int, dx: float, dy: float) -> float:
    """Stores a vector squashed into the unit disc, and returns its squashed length."""
    length = math.sqrt(dx * dx + dy * dy)
    row[2 * slot], row[2 * slot + 1] = dx / (length + 0.5), dy / (length + 0.5)
    return length / (length + 0.5)


@hb.kernel
def _pool_groups(
    pools: hb.Array,
    dx: hb.Array,
    dy: hb.Array,
    closeness: hb.Array,
    nearest: hb.Array,
    server: hb.Array,
    capacity: int,
) -> None:
    """The offset of each group's centre, and its mass in units of capacity."""
    weights = np.empty((_GROUPS, dx.shape[1]))
    for u in range(len(dx)):
        for n in range(dx.shape[1]):
            own, unserved, close = nearest[n] == u, server[n] < 0, closeness[u, n]
            weights[_CELL, n], weights[_SERVED, n], weights[_MISSED, n] = own, server[n] == u, own & unserved
            weights[_NEAR, n] = (close / (close + 16)) ** 2
            weights[_NEAR_UNSERVED, n] = unserved * (close / (close + 1)) ** 2
            weights[_UNSERVED, n], weights[_ALL, n] = unserved / len(dx), 1 / len(dx)
        for g in range(_GROUPS):
            x = y = mass = 0.0
            for n in range(dx.shape[1]):
                x, y, mass = x + weights[g, n] * dx[u, n], y + weights[g, n] * dy[u, n], mass + weights[g, n]
            # One user's worth of weight at the drone itself keeps a tiny group from dominating.
            pools[u, g, 0], pools[u, g, 1], pools[u, g, 2] = x / (mass + 1), y / (mass + 1), mass / capacity


@hb.kernel
def _pool_contests(
    pools: hb.Array,
    dx: hb.Array,
    dy: hb.Array,
    closeness: hb.Array,
    nearest: hb.Array,
    on_air: hb.Array,
    capacity: int,
    frequencies: int,
    threshold: float,
) -> None:
    """The pull of users whom a small move would win or lose, if their nearest drone has room for them.

    A user is contested when its nearest drone is about as close as all its rivals together. There are
    four pools: a drone's own users and its rivals', each by a loose and a strict measure of that.
    """
    drones, users = dx.shape
    margin = np.zeros(users)
    rivals = np.full(users, 1e-3)
    for n in range(users if on_air.any() else 0):
        for u in range(nearest[n] % frequencies, drones, frequencies):
            rivals[n] += closeness[u, n] * (on_air[u] and u != nearest[n])
        margin[n] = closeness[nearest[n], n] / (threshold * rivals[n])
    for strict in range(2):
        chance = 1 - 1 / (1 + (margin**2 if strict == 0 else margin**6))
        load = np.zeros(drones)
        for n in range(users):
            load[nearest[n]] += chance[n]
        room = 1 / (1 + np.exp((load / capacity - 1) * (8 + 12 * strict)))
        stake = chance * (1 - chance) * room[nearest] * (1 + 2 * strict) / capacity
        for u in range(drones):
            slot = _CLUSTER + 1 + 2 * strict
            for n in range(users):
                own = nearest[n] == u
                if own or (frequencies == 1 or (u - nearest[n]) % frequencies == 0):
                    pull = (
                        stake[n]
                        * closeness[u, n]
                        * (1.0 if own else -closeness[u, n] / rivals[n] * on_air[u])
                    )
                    pools[u, slot + (not own), 0] += pull * dx[u, n]
                    pools[u, slot + (not own), 1] += pull * dy[u, n]
            pools[u, slot, 2], pools[u, slot + 1, 2] = room[u], load[u] / capacity
