"""What a drone has in sight, as sums whose size depends on no count. Lengths are shares of its sight."""

import math

import numpy as np

import hoverbench as hb

_ALL, _UNSERVED, _UNCLAIMED, _DRONES, VECTORS = range(5)
_MASSES, _SECTORS, _SECTOR_COUNT = 2 * VECTORS, 3 * VECTORS, 8
SIZE = _SECTORS + _SECTOR_COUNT


@hb.kernel
def sight(
    xy_m: hb.Array,
    user_xy_m: hb.Array,
    user_mask: hb.Array,
    user_served: hb.Array,
    drone_xy_m: hb.Array,
    drone_mask: hb.Array,
    sight_m: float,
    capacity: int,
) -> hb.Array:
    """(B, U, SIZE): the mean offset of each group, each group's size, and the unserved users by direction.

    A user is unclaimed if no other drone in sight is nearer to it.
    """
    episodes, drones, users = user_mask.shape
    features = np.zeros((episodes, drones, SIZE), np.float32)
    for b in range(episodes):
        for u in range(drones):
            row, rivals = features[b, u], np.flatnonzero(drone_mask[b, u])
            for v in rivals:
                _add(
                    row,
                    _DRONES,
                    (drone_xy_m[b, u, v, 0] - xy_m[b, u, 0]) / sight_m,
                    (drone_xy_m[b, u, v, 1] - xy_m[b, u, 1]) / sight_m,
                )
            for n in range(users):
                if not user_mask[b, u, n]:
                    continue
                x_m, y_m = user_xy_m[b, u, n, 0], user_xy_m[b, u, n, 1]
                dx, dy = (x_m - xy_m[b, u, 0]) / sight_m, (y_m - xy_m[b, u, 1]) / sight_m
                _add(row, _ALL, dx, dy)
                if not user_served[b, u, n]:
                    _add(row, _UNSERVED, dx, dy)
                    sector = (
                        int((math.atan2(dy, dx) / (2 * math.pi) + 1) * _SECTOR_COUNT + 0.5) % _SECTOR_COUNT
                    )
                    row[_SECTORS + sector] += 1 / capacity
                nearest_m2 = np.inf
                for v in rivals:
                    nearest_m2 = min(
                        nearest_m2, (x_m - drone_xy_m[b, u, v, 0]) ** 2 + (y_m - drone_xy_m[b, u, v, 1]) ** 2
                    )
                if (dx * dx + dy * dy) * sight_m**2 <= nearest_m2:
                    _add(row, _UNCLAIMED, dx, dy)
            for group in range(VECTORS):
                size = row[_MASSES + group]
                row[2 * group] /= max(size, 1)
                row[2 * group + 1] /= max(size, 1)
                row[_MASSES + group] = math.sqrt(size if group == _DRONES else size / capacity)
    return features


@hb.kernel
def _add(row: hb.Array, group: int, dx: float, dy: float) -> None:
    row[2 * group] += dx
    row[2 * group + 1] += dy
    row[_MASSES + group] += 1
