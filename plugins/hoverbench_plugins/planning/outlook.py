"""Goals, the placements that the fleet would take with no move limit: their worth, and where to look."""

import math

import numpy as np

import hoverbench as hb
from hoverbench_plugins.planning.appraisal import Appraisal
from hoverbench_plugins.planning.clusters import refine, seed_centres
from hoverbench_plugins.planning.formation import match
from hoverbench_plugins.planning.gain_table import Gain
from hoverbench_plugins.planning.relays import with_relays
from hoverbench_plugins.planning.search import Worth

TRIES = 6  # places offered to each drone in a round
_HORIZON_STEPS = 10  # over which a better place must repay the journey to it; more in a wide area
_LOSS_IN_TRANSIT = 0.2  # share of its load that a travelling drone is taken to lose
_STEP_SPAN = 60.0  # the longest offered step over the shortest
_HOP_MARGIN = 0.95
_GOAL_SHARPNESS = 3  # a goal must stay good while users move, so its count is never sharper


class Outlook:
    def __init__(self, mission: hb.Mission, rngs: hb.Rngs, gain: Gain | None = None) -> None:
        self._mission, self._rngs, fleet = mission, rngs, mission.drones
        self.scene = Appraisal(mission, len(rngs), gain)
        self.stride_m = max(fleet.max_move_m, 1e-6)
        # A drone's share of the area.
        self.cell_m = math.sqrt(mission.area_m[0] * mission.area_m[1] / fleet.count)
        self.load = min(fleet.capacity, mission.users.count / fleet.count)

    @property
    def worth(self) -> Worth:
        """Of a step at a goal."""
        return Worth(self.scene, self._cost, _GOAL_SHARPNESS)

    def begin(self, obs: hb.Observation, user_xy_m: hb.Array, active: hb.Array) -> None:
        """`user_xy_m` and `active` are the users as they are expected to be when the step is scored."""
        self.horizon = min(
            max(_HORIZON_STEPS, 2 * self.cell_m / self.stride_m), self._mission.steps - obs.step
        )
        self.scene.begin(obs, user_xy_m, active, self.horizon)

    def _cost(self, goals: hb.Array) -> hb.Array:
        """Each drone's energy there, with its share of the cost of getting there."""
        late_steps = (ground_distance(goals, self.scene.here) / self.stride_m - 1).clip(0)
        in_transit = _LOSS_IN_TRANSIT * self.load * self.scene.user_worth[..., None] * late_steps
        cost: hb.Array = self.scene.energy_cost(goals, self.horizon) + in_transit / self.horizon
        return cost

    def allowed(self, goals: hb.Array, anchor: hb.Array) -> hb.Array:
        """Moves the goals (B, C, U, D), in place, into the area and out of no-fly zones towards `anchor`."""
        goals[..., :2] = self.scene.what_if.allowed(anchor[:, None, :, :2], goals[..., :2])
        return goals

    def clustered(self, like: hb.Array, *, fresh: bool) -> hb.Array:
        """The centres of k-means, with the altitudes and powers of another placement.

        With backhaul, a fresh one keeps a random number of drones back as relays.
        """
        scene, fleet, base = self.scene, self._mission.drones, self._mission.base
        here_m = start_m = np.ascontiguousarray(scene.here[..., :2])
        serves, backhaul = scene.on_air, base.backhaul if base else None
        if fresh:
            if backhaul:
                servers = np.ceil(np.sqrt(self.draw(1)) * serves.sum(1, keepdims=True))
                serves = serves & (serves.cumsum(1) <= servers)
            start_m = seed_centres(scene.user_xy_m, scene.active, serves, here_m, self.draw(fleet.count))
        centres_m, _ = refine(scene.user_xy_m, scene.active, serves, start_m, fleet.capacity, 10)
        if backhaul:
            hop_m = _HOP_MARGIN * math.sqrt(
                max(backhaul.range_m**2 - (fleet.altitude_m - backhaul.mast_m) ** 2, 1)
            )
            centres_m = with_relays(centres_m, serves, scene.on_air, self._mission.base_xy_m, hop_m)
        return np.dstack([match(here_m, centres_m, scene.on_air), like[..., 2:]])

    def unserved_spots(self, forecast: hb.Forecast) -> hb.Array:
        """For each drone, the position of a random user whom one placement leaves out."""
        missed = self.scene.active & (forecast.server[:, 0] < 0)
        picks = (self.draw(self._mission.drones.count) * missed.sum(1, keepdims=True)).astype(int)
        users = np.take_along_axis((~missed).argsort(1, kind="stable"), picks, 1)
        return np.take_along_axis(self.scene.user_xy_m, users[..., None], 1)

    def around(self, plan: hb.Array, radius_m: float) -> hb.Array:
        """Offers in opposite pairs, at distances spread evenly in logarithm up to the radius."""
        draws = self.draw(2, TRIES // 2, self._mission.drones.count)
        steps_m = radius_m * _STEP_SPAN ** -draws[:, 0] * np.exp(2j * np.pi * draws[:, 1])
        steps_m = np.concatenate([steps_m, -steps_m], axis=1)
        offers = plan[:, None].repeat(TRIES, 1)
        offers[..., :2] += np.stack([steps_m.real, steps_m.imag], axis=-1)
        return offers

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
