"""What a drone's network is fed. Lengths are in units of the area or a drone's share of it, never metres."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import hoverbench as hb
from hoverbench_plugins.learning import pooling
from hoverbench_plugins.planning.clusters import refine

_SUMMARY_SIZE = 17


@dataclass(frozen=True)
class Features:
    encode: Callable[[hb.Mission, hb.Observation], hb.Array]  # to float32 (B, U, size)
    size: Callable[[hb.Mission], int]
    vectors: int = 0  # the first 2 x vectors features are directions that the actor can steer along


def _cell_m(mission: hb.Mission) -> float:
    return math.sqrt(mission.area_m[0] * mission.area_m[1] / mission.drones.count)


def paper(mission: hb.Mission, obs: hb.Observation) -> hb.Array:
    """Own position, battery, coverage, and the served users' positions padded with zeros."""
    flat = hb.flat_observation(mission, obs)
    return np.concatenate([flat[..., :4], flat[..., 6 : 6 + 2 * mission.drones.capacity]], axis=2)


def summary(mission: hb.Mission, obs: hb.Observation) -> hb.Array:
    """The served users' mean offset, spread, covariance and extent; position, time, coverage and load."""
    cell_m, flown_m = _cell_m(mission), obs.step * mission.drones.max_move_m
    # The second clock resolves the first steps, in which the drones are still flying in.
    clocks = 1 - obs.step / mission.steps, flown_m / (flown_m + cell_m)
    rows = obs.drone_xy_m, obs.served_xy_m, obs.served_mask
    return _summarise(*rows, obs.coverage, *clocks, cell_m, *mission.area_m)


def pooled(mission: hb.Mission, obs: hb.Observation) -> hb.Array:
    """Weighted sums over all users and the nearest drones, then the summary."""
    radio, capacity = mission.radio, mission.drones.capacity
    centres_m = refine(obs.user_xy_m, obs.user_active, obs.on_air, obs.drone_xy_m, capacity, 16)[0]
    seen = (obs.drone_xy_m, centres_m, obs.on_air, obs.user_xy_m, obs.user_active, obs.server)
    sums = pooling.pool(
        *seen, _cell_m(mission), capacity, radio.frequencies, 10 ** (radio.sinr_threshold_db / 10)
    )
    return np.concatenate([sums, summary(mission, obs)], axis=2)


FEATURES = {
    "paper": Features(paper, lambda mission: 4 + 2 * mission.drones.capacity),
    "summary": Features(summary, lambda mission: _SUMMARY_SIZE),
    "pooled": Features(pooled, lambda mission: pooling.SIZE + _SUMMARY_SIZE, pooling.VECTORS),
}


@hb.kernel
def _summarise(
    xy_m: hb.Array,
    served_xy_m: hb.Array,
    mask: hb.Array,
    coverage: hb.Array,
    time_left: float,
    settled: float,
    cell_m: float,
    width_m: float,
    height_m: float,
) -> hb.Array:
    episodes, drones, capacity = mask.shape
    features = np.empty((episodes, drones, _SUMMARY_SIZE), np.float32)
    for b in range(episodes):
        for u in range(drones):
            load = x = y = xx = yy = xy = 0.0
            west = south = np.inf
            east = north = -np.inf
            for k in range(capacity):
                if mask[b, u, k]:
                    dx, dy = served_xy_m[b, u, k, 0] - xy_m[b, u, 0], served_xy_m[b, u, k, 1] - xy_m[b, u, 1]
                    load, x, y, xx, yy, xy = (
                        load + 1,
                        x + dx,
                        y + dy,
                        xx + dx * dx,
                        yy + dy * dy,
                        xy + dx * dy,
                    )
                    west, east, south, north = min(west, dx), max(east, dx), min(south, dy), max(north, dy)
            unit = 1 / (max(load, 1.0) * cell_m)
            x, y, row = x * unit, y * unit, features[b, u]
            row[0], row[1] = x, y
            row[2] = math.sqrt(max(xx * unit / cell_m - x * x, 0.0))
            row[3] = math.sqrt(max(yy * unit / cell_m - y * y, 0.0))
            row[4] = xy * unit / cell_m - x * y
            row[5], row[6] = xy_m[b, u, 0] / width_m, xy_m[b, u, 1] / height_m
            row[7], row[8], row[9] = time_left, coverage[b], load / capacity
            row[10:14] = 0
            row[14], row[15], row[16] = settled, load == 0, load == capacity
            if load:
                row[10], row[11], row[12], row[13] = (
                    west / cell_m,
                    east / cell_m,
                    south / cell_m,
                    north / cell_m,
                )
            # Offsets are large while drones fly in and small afterwards, when precision counts.
            for i in (0, 1, 2, 3, 4, 10, 11, 12, 13):
                row[i] /= abs(row[i]) + 0.25
    return features
