"""Sending drones to places."""

from collections.abc import Callable

import numpy as np

import hoverbench as hb


def match(drone_xy_m: hb.Array, place_xy_m: hb.Array, groups: hb.Array) -> hb.Array:
    """The places (B, U, D), reordered within `groups` (B, U) for the least total squared distance."""
    from scipy.optimize import linear_sum_assignment

    costs = ((drone_xy_m[:, :, None] - place_xy_m[:, None, :, :2]) ** 2).sum(3)
    costs[groups[:, :, None] != groups[:, None]] = np.inf
    return np.array(
        [places[linear_sum_assignment(cost)[1]] for places, cost in zip(place_xy_m, costs, strict=True)]
    )


def hold_line(mission: hb.Mission, line_y_m: Callable[[int], float]) -> hb.Act:
    """Fly to evenly spaced slots on a line across the area. `line_y_m` takes the step, from 1."""
    slots_x_m = (np.arange(mission.drones.count) + 0.5) * mission.area_m[0] / mission.drones.count
    goal_m: hb.Array | None = None

    def act(obs: hb.Observation) -> hb.Array:
        nonlocal goal_m
        if goal_m is None:
            # For slots on one line, least total squared distance is the order along it.
            goal_m = np.empty_like(obs.drone_xy_m)
            goal_m[..., 0] = slots_x_m[obs.drone_xy_m[..., 0].argsort(1, kind="stable").argsort(1)]
        goal_m[..., 1] = line_y_m(obs.step + 1)
        moves_m: hb.Array = goal_m - obs.drone_xy_m
        return moves_m

    return act
