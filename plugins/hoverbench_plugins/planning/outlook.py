"""Where the fleet should be, if it could be anywhere: what such goals are worth, and where to look for
them."""

import math

import numpy as np

import hoverbench as hb
from hoverbench_plugins.planning.appraisal import Appraisal
from hoverbench_plugins.planning.clusters import refine, seed_centres
from hoverbench_plugins.planning.formation import match

_HORIZON_STEPS = 10  # over which a better place must repay the journey to it; more in a wide area
_LOSS_IN_TRANSIT = 0.2  # share of its load that a travelling drone is taken to lose
_GOAL_SHARPNESS = 3  # a goal must stay good while users move, so its count is never sharper


class Outlook:
    def __init__(self, mission: hb.Mission, rngs: hb.Rngs) -> None:
        self._mission, self._rngs, fleet = mission, rngs, mission.drones
        self.scene = Appraisal(mission, len(rngs))
        self.stride_m = max(fleet.max_move_m, 1e-6)
        self.cell_m = math.sqrt(
            mission.area_m[0] * mission.area_m[1] / fleet.count
        )  # a drone's share of the area
        self.load = min(fleet.capacity, mission.users.count / fleet.count)

    def begin(self, obs: hb.Observation, user_xy_m: hb.Array, active: hb.Array) -> None:
        """`user_xy_m` and `active` are the users as they are expected to be when the step is scored."""
        self.horizon = min(
            max(_HORIZON_STEPS, 2 * self.cell_m / self.stride_m), self._mission.steps - obs.step
        )
        self.scene.begin(obs, user_xy_m, active, self.horizon)

    def worth(self, goals: hb.Array, sharpest: int = _GOAL_SHARPNESS) -> hb.Array:
        """The reward of a step at each goal, (B, C), less its share of the cost of getting there."""
        late_steps = (ground_distance(goals, self.scene.here) / self.stride_m - 1).clip(0).sum(2)
        in_transit = _LOSS_IN_TRANSIT * self.load * self.scene.user_worth * late_steps
        worth: hb.Array = self.scene.reward(goals, self.horizon, sharpest) - in_transit / self.horizon
        return worth

    def allowed(self, goals: hb.Array, anchor: hb.Array) -> hb.Array:
        """Moves the goals (B, C, U, D), in place, into the area and out of no-fly zones towards `anchor`."""
        goals[..., :2] = self.scene.what_if.allowed(anchor[:, None, :, :2], goals[..., :2])
        return goals

    def clustered(self, like: hb.Array, *, fresh: bool) -> hb.Array:
        """The centres of k-means, with the altitudes and powers of another placement."""
        scene, fleet = self.scene, self._mission.drones
        here_m = start_m = np.ascontiguousarray(scene.here[..., :2])
        if fresh:
            start_m = seed_centres(
                scene.user_xy_m, scene.active, scene.on_air, here_m, self.draw(fleet.count)
            )
        centres_m, _ = refine(scene.user_xy_m, scene.active, scene.on_air, start_m, fleet.capacity, 10)
        return np.dstack([match(here_m, centres_m, scene.on_air), like[..., 2:]])

    def unserved_spots(self, forecast: hb.Forecast) -> hb.Array:
        """For each drone, the position of a random user whom one placement leaves out."""
        missed = self.scene.active & (forecast.server[:, 0] < 0)
        picks = (self.draw(self._mission.drones.count) * missed.sum(1, keepdims=True)).astype(int)
        users = np.take_along_axis((~missed).argsort(1, kind="stable"), picks, 1)
        return np.take_along_axis(self.scene.user_xy_m, users[..., None], 1)

    def traded(self, goal: hb.Array) -> hb.Array:
        """The same places, each for the nearest drone. Drones can trade freely only on the same frequency."""
        frequency = np.arange(self._mission.drones.count) % self._mission.radio.frequencies
        return match(self.scene.here[..., :2], goal, np.where(self.scene.on_air, frequency, -1))

    def draw(self, *shape: int) -> hb.Array:
        return np.array([rng.random(shape) for rng in self._rngs])


def ground_distance(placements: hb.Array, reference: hb.Array) -> hb.Array:
    """(B, C, U, D) from (B, U, D), as (B, C, U)."""
    offsets_m = placements - reference[:, None]
    distance_m: hb.Array = np.sqrt(offsets_m[..., 0] ** 2 + offsets_m[..., 1] ** 2)
    return distance_m
