"""What a drone's network is fed. Lengths are in units of the area or a drone's share of it, never metres."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import hoverbench as hb
from hoverbench_plugins.learning import pooling, sighting
from hoverbench_plugins.planning.clusters import refine

_SUMMARY_SIZE = 17
_MEAN_X, _MEAN_Y, _SPREAD_X, _SPREAD_Y, _COVARIANCE, _X, _Y, _TIME_LEFT, _COVERAGE, _LOAD = range(10)
_WEST, _EAST, _SOUTH, _NORTH, _SETTLED, _EMPTY, _FULL = range(10, _SUMMARY_SIZE)


@dataclass(frozen=True)
class Features:
    view: Callable[[hb.Mission, hb.Observation], hb.Array]  # to float32 (B, U, view_size)
    view_size: Callable[[hb.Mission], int]
    vectors: int = 0  # the first 2 x vectors features are directions that the actor can steer along

    def encode(self, mission: hb.Mission, obs: hb.Observation) -> hb.Array:
        """The view, then the drone's altitude and power if they can be set."""
        view = self.view(mission, obs)
        return np.concatenate([view, hb.flat_controls(mission, obs)], axis=2) if mission.controls else view

    def size(self, mission: hb.Mission) -> int:
        return self.view_size(mission) + len(mission.controls)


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
    time_left, settled = 1 - obs.step / mission.steps, flown_m / (flown_m + cell_m)
    width_m, height_m = mission.area_m
    features = _summarise(
        obs.drone_xy_m,
        obs.served_xy_m,
        obs.served_mask,
        obs.coverage,
        time_left,
        settled,
        cell_m,
        width_m,
        height_m,
    )
    if mission.base:
        # Drones that share a point and a policy would never part, so there each is shown its own heading.
        turns = np.linspace(0, 2 * np.pi, mission.drones.count, endpoint=False)
        at_base = (obs.drone_xy_m == mission.base_xy_m).all(2)
        for column, heading in ((_MEAN_X, np.cos(turns)), (_MEAN_Y, np.sin(turns))):
            features[..., column] = np.where(at_base, heading, features[..., column])
    return features


def pooled(mission: hb.Mission, obs: hb.Observation) -> hb.Array:
    """Weighted sums over all users and the nearest drones, then the summary."""
    radio, capacity = mission.radio, mission.drones.capacity
    centres_m = refine(obs.user_xy_m, obs.user_active, obs.on_air, obs.drone_xy_m, capacity, 16)[0]
    sums = pooling.pool(
        obs.drone_xy_m,
        centres_m,
        obs.on_air,
        obs.user_xy_m,
        obs.user_active,
        obs.server,
        _cell_m(mission),
        capacity,
        radio.frequencies,
        10 ** (radio.sinr_threshold_db / 10),
    )
    return np.concatenate([sums, summary(mission, obs)], axis=2)


def nearby(mission: hb.Mission, obs: hb.Observation) -> hb.Array:
    """Sums over the users and drones in sight, then the summary."""
    sums = sighting.sight(
        obs.drone_xy_m,
        obs.near_user_xy_m,
        obs.near_user_mask,
        obs.near_user_served,
        obs.near_drone_xy_m,
        obs.near_drone_mask,
        mission.drones.sensing_m or 0.0,
        mission.drones.capacity,
    )
    return np.concatenate([sums, summary(mission, obs)], axis=2)


FEATURES = {
    "nearby": Features(nearby, lambda mission: sighting.SIZE + _SUMMARY_SIZE, sighting.VECTORS),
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
                    load, x, y = load + 1, x + dx, y + dy
                    xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
                    west, east, south, north = min(west, dx), max(east, dx), min(south, dy), max(north, dy)
            unit = 1 / (max(load, 1.0) * cell_m)
            x, y, row = x * unit, y * unit, features[b, u]
            row[_MEAN_X], row[_MEAN_Y] = x, y
            row[_SPREAD_X] = math.sqrt(max(xx * unit / cell_m - x * x, 0.0))
            row[_SPREAD_Y] = math.sqrt(max(yy * unit / cell_m - y * y, 0.0))
            row[_COVARIANCE] = xy * unit / cell_m - x * y
            row[_X], row[_Y] = xy_m[b, u, 0] / width_m, xy_m[b, u, 1] / height_m
            row[_TIME_LEFT], row[_COVERAGE], row[_LOAD] = time_left, coverage[b], load / capacity
            row[_SETTLED], row[_EMPTY], row[_FULL] = settled, load == 0, load == capacity
            if not load:
                west = east = south = north = 0.0
            row[_WEST], row[_EAST] = west / cell_m, east / cell_m
            row[_SOUTH], row[_NORTH] = south / cell_m, north / cell_m
            # Offsets are large while drones fly in and small afterwards, when precision counts.
            for i in (_MEAN_X, _MEAN_Y, _SPREAD_X, _SPREAD_Y, _COVARIANCE, _WEST, _EAST, _SOUTH, _NORTH):
                row[i] /= abs(row[i]) + 0.25
    return features
