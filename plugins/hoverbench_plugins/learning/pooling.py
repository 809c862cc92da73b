"""A permutation-invariant view of the whole scene from each drone, whose size depends on no count.

Users are pooled into groups by weights that depend only on geometry and service. Each group gives
the direction of its centre and its mass. Other drones enter in order of distance.
"""

import math

import numpy as np

import hoverbench as hb

_GROUPS, _NEIGHBOURS = 9, 4
VECTORS = _GROUPS + _NEIGHBOURS
SIZE = 2 * VECTORS + 2 * _GROUPS + 5 * _NEIGHBOURS
_CELL, _SERVED, _MISSED, _EDGE, _RIVALS_EDGE, _NEAR, _NEAR_UNSERVED, _UNSERVED, _ALL = range(_GROUPS)


@hb.kernel
def pool(
    drone_xy_m: hb.Array,
    on_air: hb.Array,
    user_xy_m: hb.Array,
    active: hb.Array,
    server: hb.Array,
    cell_m: float,
    capacity: int,
    frequencies: int,
) -> hb.Array:
    """(B, U, SIZE): the vectors first, then each group's distance and mass, then the neighbours' state."""
    episodes, drones = on_air.shape
    features = np.zeros((episodes, drones, SIZE), np.float32)
    for b in range(episodes):
        places = drone_xy_m[b] / cell_m
        sums = _sum_groups(places, on_air[b], user_xy_m[b] / cell_m, active[b], server[b])
        for u in range(drones):
            row = features[b, u]
            for g in range(_GROUPS):
                weight = sums[u, g, 2]
                # One user's worth of weight at the drone itself keeps a tiny group from dominating.
                row[2 * VECTORS + 2 * g] = _put(row, g, sums[u, g, 0] / (weight + 1), sums[u, g, 1] / (weight + 1))
                row[2 * VECTORS + 2 * g + 1] = weight / (capacity * (drones if g >= _UNSERVED else 1))
            gaps = (places[:, 0] - places[u, 0]) ** 2 + (places[:, 1] - places[u, 1]) ** 2
            gaps[u] = np.inf
            gaps[~on_air[b]] = np.inf
            for k in range(_NEIGHBOURS):
                v = np.argmin(gaps)
                if gaps[v] == np.inf:
                    break
                gaps[v], at = np.inf, 2 * VECTORS + 2 * _GROUPS + 5 * k
                row[at] = 1 - _put(row, _GROUPS + k, places[v, 0] - places[u, 0], places[v, 1] - places[u, 1])
                row[at + 1], row[at + 2] = sums[v, _SERVED, 2] / capacity, sums[v, _CELL, 2] / capacity
                row[at + 3], row[at + 4] = sums[v, _MISSED, 2] / capacity, (u - v) % frequencies == 0
    return features


@hb.kernel
def _put(row: hb.Array, slot: int, dx: float, dy: float) -> float:
    """Stores an offset squashed into the unit disc, and returns its squashed length."""
    length = math.sqrt(dx * dx + dy * dy)
    row[2 * slot], row[2 * slot + 1] = dx / (length + 0.5), dy / (length + 0.5)
    return length / (length + 0.5)


@hb.kernel
def _sum_groups(drone_xy: hb.Array, on_air: hb.Array, user_xy: hb.Array, active: hb.Array, server: hb.Array) -> hb.Array:
    """For each drone and group: the weighted sum of offsets, and the sum of weights. (U, groups, 3)."""
    sums = np.zeros((len(drone_xy), _GROUPS, 3))

    def add(u: int, group: int, weight: float, n: int) -> None:
        sums[u, group, 0] += weight * (user_xy[n, 0] - drone_xy[u, 0])
        sums[u, group, 1] += weight * (user_xy[n, 1] - drone_xy[u, 1])
        sums[u, group, 2] += weight

    for n in range(len(user_xy)):
        if not active[n]:
            continue
        first = second = -1
        first_gap = second_gap = np.inf
        for u in range(len(drone_xy)):
            gap = (user_xy[n, 0] - drone_xy[u, 0]) ** 2 + (user_xy[n, 1] - drone_xy[u, 1]) ** 2 + 1e-12
            add(u, _ALL, 1.0, n)
            add(u, _NEAR, 1 / (1 + 16 * gap) ** 2, n)
            if server[n] < 0:
                add(u, _UNSERVED, 1.0, n)
                add(u, _NEAR_UNSERVED, 1 / (1 + gap) ** 2, n)
            if on_air[u] and gap < first_gap:
                first, first_gap, second, second_gap = u, gap, first, first_gap
            elif on_air[u] and gap < second_gap:
                second, second_gap = u, gap
        if server[n] >= 0:
            add(server[n], _SERVED, 1.0, n)
        if first >= 0:
            add(first, _CELL, 1.0, n)
            add(first, _MISSED, 1.0 * (server[n] < 0), n)
        if second >= 0:
            # Near 1 for a user halfway between two drones, where a small move decides who is heard.
            add(first, _EDGE, (first_gap / second_gap) ** 2, n)
            add(second, _RIVALS_EDGE, (first_gap / second_gap) ** 2, n)
    return sums
