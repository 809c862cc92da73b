"""Routes of straight legs and pauses, shared by the waypoint, group and hotspot models.

A route is an array of rows (t, x, y), from t = 0 to at least the end of the mission.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

import hoverbench as hb

MOST_LEGS = 50_000_000  # in one episode, over all users
_MOST_REDRAWS = 20


class Rules(NamedTuple):
    """Random-waypoint motion in one mission, in the form that kernels take."""

    width_m: float
    height_m: float
    min_speed_mps: float
    max_speed_mps: float
    max_pause_s: float
    share_paused: float
    duration_s: float


class Wandering(hb.Mobility):
    """The parameters of random-waypoint motion."""

    min_speed_mps: float = Field(0.5, ge=0.001, le=1000)
    """Slowest leg. It must be above zero, or the mean speed decays to nothing."""
    max_speed_mps: float = Field(1.5, ge=0.001, le=1000)
    """Fastest leg."""
    max_pause_s: float = Field(60, ge=0, le=1e9)
    """Longest pause at a waypoint."""

    @model_validator(mode="after")
    def _speeds_in_order(self) -> Self:
        if self.min_speed_mps > self.max_speed_mps:
            raise ValueError(
                f"min_speed_mps ({self.min_speed_mps:g}) is above max_speed_mps ({self.max_speed_mps:g})"
            )
        return self

    def rules(self, mission: hb.Mission, margin_m: float) -> Rules:
        """For the area shrunk by a margin on every side."""
        a, b = (side_m - 2 * margin_m for side_m in mission.area_m)
        low, high, diagonal = self.min_speed_mps, self.max_speed_mps, math.hypot(a, b)
        # The mean distance between two points of a rectangle, arranged so that a thin one loses no digits.
        leg_m = (3 * diagonal - a * a / (a + diagonal) - b * b / (b + diagonal)) / 15
        leg_m += (b * b / a * math.asinh(a / b) + a * a / b * math.asinh(b / a)) / 6
        leg_s = leg_m / low if low == high else leg_m * math.log(high / low) / (high - low)
        duration_s, cycle_s = mission.steps * mission.step_s, self.max_pause_s / 2 + leg_s
        hb.limits.enforce(
            "the number of legs walked", round(mission.users.count * duration_s / cycle_s), MOST_LEGS
        )
        return Rules(a, b, low, high, self.max_pause_s, self.max_pause_s / 2 / cycle_s, duration_s)


@hb.kernel
def wander(rng: np.random.Generator, rules: Rules) -> hb.Array:
    """A random-waypoint route that starts in the steady state."""
    width_m, height_m, low_mps, high_mps, max_pause_s, share_paused, duration_s = rules
    x, y = width_m * rng.random(), height_m * rng.random()
    if rng.random() < share_paused:
        route = [(0.0, x, y), (max_pause_s * (1 - math.sqrt(rng.random())), x, y)]
    else:
        # Long legs and slow speeds last longer, so a moment is more likely to fall into one.
        to_x, to_y = width_m * rng.random(), height_m * rng.random()
        while rng.random() * math.hypot(width_m, height_m) > math.hypot(to_x - x, to_y - y):
            x, y = width_m * rng.random(), height_m * rng.random()
            to_x, to_y = width_m * rng.random(), height_m * rng.random()
        done = rng.random()
        x, y = x + done * (to_x - x), y + done * (to_y - y)
        arrival_s = math.hypot(to_x - x, to_y - y) / (low_mps * (high_mps / low_mps) ** rng.random())
        route = [(0.0, x, y), (arrival_s, to_x, to_y), (arrival_s + max_pause_s * rng.random(), to_x, to_y)]
    while route[-1][0] < duration_s:
        time_s, x, y = route[-1]
        to_x, to_y = width_m * rng.random(), height_m * rng.random()
        time_s += math.hypot(to_x - x, to_y - y) / (low_mps + (high_mps - low_mps) * rng.random())
        route.append((time_s, to_x, to_y))
        route.append((time_s + max_pause_s * rng.random(), to_x, to_y))
    return np.array(route)


@hb.kernel
def sample(route: hb.Array, step_s: float, track_m: hb.Array) -> None:
    """Fills `track_m` (steps + 1, 2) with the route's positions."""
    leg = 0
    for time in range(len(track_m)):
        while leg < len(route) - 2 and route[leg + 1, 0] <= time * step_s:
            leg += 1
        done = min((time * step_s - route[leg, 0]) / max(route[leg + 1, 0] - route[leg, 0], 1e-12), 1.0)
        for axis in range(2):
            track_m[time, axis] = route[leg, axis + 1] + done * (
                route[leg + 1, axis + 1] - route[leg, axis + 1]
            )


@hb.kernel
def follow(
    rng: np.random.Generator, centre: hb.Array, radius_m: float, low_mps: float, high_mps: float
) -> hb.Array:
    """A member's route: each waypoint of the centre plus an offset, redrawn to keep its speed in range."""
    route = centre.copy()
    for k in range(len(route)):
        if k and centre[k, 1] == centre[k - 1, 1] and centre[k, 2] == centre[k - 1, 2]:
            route[k, 1], route[k, 2] = route[k - 1, 1], route[k - 1, 2]
            continue
        for _ in range(_MOST_REDRAWS):
            length_m, angle = radius_m * rng.random(), 2 * math.pi * rng.random()
            route[k, 1] = centre[k, 1] + length_m * math.cos(angle)
            route[k, 2] = centre[k, 2] + length_m * math.sin(angle)
            if k == 0:
                break
            leg_m = math.hypot(route[k, 1] - route[k - 1, 1], route[k, 2] - route[k - 1, 2])
            leg_s = route[k, 0] - route[k - 1, 0]
            if low_mps * leg_s <= leg_m <= high_mps * leg_s:
                break
        else:
            # Keeping the last offset means moving exactly as the centre does.
            for axis in range(1, 3):
                route[k, axis] = route[k - 1, axis] + centre[k, axis] - centre[k - 1, axis]
    return route


def empty_tracks(mission: hb.Mission, rngs: hb.Rngs) -> hb.Array:
    return np.empty((len(rngs), mission.steps + 1, mission.users.count, 2), np.float32)
