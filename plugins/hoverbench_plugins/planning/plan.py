"""One episode batch of the planner: choose where the fleet should be, then the best move towards it."""

import math

import numpy as np

import hoverbench as hb
from hoverbench_plugins.planning.appraisal import Appraisal
from hoverbench_plugins.planning.clusters import refine, seed_centres
from hoverbench_plugins.planning.formation import match
from hoverbench_plugins.planning.search import Value, best_of, improve

_HORIZON_STEPS = 10  # over which a better place must repay the journey to it; more in a wide area
_LOSS_IN_TRANSIT = 0.2  # share of its load that a travelling drone is taken to lose
_PULL = 0.3  # share of its load that a travelling drone gives up for a step of progress
_GOAL_SHARPNESS = 3  # a goal must stay good while users move, so its count is never sharper
_LINKS_A_TRY = 2_000_000  # bounds the work of a round
_TRIES = 6  # places offered to each drone in a round


class Plan:
    def __init__(self, mission: hb.Mission, rngs: hb.Rngs, rounds: int) -> None:
        self._mission, self._rngs, self._rounds = mission, rngs, rounds
        self._scene = Appraisal(mission, len(rngs))
        fleet = mission.drones
        self._stride_m = max(fleet.max_move_m, 1e-6)
        self._cell_m = math.sqrt(mission.area_m[0] * mission.area_m[1] / fleet.count)
        self._load = min(fleet.capacity, mission.users.count / fleet.count)
        self._horizon_steps = max(_HORIZON_STEPS, 2 * self._cell_m / self._stride_m)
        self._lows, self._highs = np.reshape(list(mission.controls.values()), (-1, 2)).T
        self._goal: hb.Array | None = None

    def action(self, obs: hb.Observation, user_xy_m: hb.Array, active: hb.Array) -> hb.Action:
        """`user_xy_m` and `active` are the users as they are expected to be when the step is scored."""
        self._step, horizon = obs.step, min(self._horizon_steps, self._mission.steps - obs.step)
        self._scene.begin(obs, user_xy_m, active, horizon)
        self._goal = self._choose_goal(horizon)
        return self._scene.commit(self._choose_next(self._goal))

    def _choose_goal(self, horizon: float) -> hb.Array:
        """The best placement with no move limit. A search within reach alone sticks in poor optima."""
        scene, mission, here = self._scene, self._mission, self._scene.here

        def value(placements: hb.Array) -> hb.Array:
            late_steps = (_distance(placements, here) / self._stride_m - 1).clip(0).sum(2)
            in_transit = _LOSS_IN_TRANSIT * self._load * scene.user_worth * late_steps
            worth: hb.Array = scene.reward(placements, horizon, _GOAL_SHARPNESS) - in_transit / horizon
            return worth

        def allowed(offers: hb.Array, anchor: hb.Array) -> hb.Array:
            offers[..., :2] = scene.what_if.allowed(anchor[:, None, :, :2], offers[..., :2])
            return offers

        starts = [here] if self._goal is None else [self._goal, here]
        starts += [self._clustered(starts[0], fresh=k > 0) for k in range(3 if self._step else 13)]
        placements = allowed(np.stack(starts, 1), here)
        scene.set_scale(placements)
        goal, worth = best_of(placements, value)
        for turn in range(self._rounds * (1 if self._step else 4)):
            offers = self._around(goal, self._cell_m / 2)
            offers[:, 0, :, :2] = self._unserved_spots(goal)
            goal, worth = improve(goal, worth, allowed(offers, goal), self._movers(turn), value)
            if mission.controls:
                goal, worth = self._adjust(goal, worth, turn, value)
        # Drones can trade places freely only on the same frequency.
        frequency = np.arange(mission.drones.count) % mission.radio.frequencies
        return match(here[..., :2], goal, np.where(scene.on_air, frequency, -1))

    def _adjust(self, plan: hb.Array, worth: hb.Array, turn: int, value: Value) -> tuple[hb.Array, hb.Array]:
        """Tries other altitudes and powers: for each drone alone, then for the whole fleet at once."""
        draws = self._draw(2, _TRIES // 2, self._mission.drones.count, len(self._lows))
        shares = np.sign(draws[:, 0] - 0.5) * 30.0 ** -draws[:, 1]
        changes = np.concatenate([shares, -shares], axis=1) * (self._highs - self._lows)

        def changed(plan: hb.Array, changes: hb.Array) -> hb.Array:
            offers = plan[:, None].repeat(changes.shape[1], 1)
            offers[..., 2:] = (offers[..., 2:] + changes).clip(self._lows, self._highs)
            return offers

        plan, _ = improve(plan, worth, changed(plan, changes), self._movers(turn), value)
        return best_of(np.concatenate([plan[:, None], changed(plan, changes[:, :, :1])], axis=1), value)

    def _choose_next(self, goal: hb.Array) -> hb.Array:
        scene, here, heading = self._scene, self._scene.here, goal.copy()
        heading[..., :2], way_m = scene.what_if.route(here[..., :2], goal[..., :2])
        travelling = ((way_m > self._stride_m) | (heading != goal).any(2))[:, None]

        def value(placements: hb.Array) -> hb.Array:
            if self._mission.drones.separation_m:  # moves that are safe alone may be cancelled together
                placements = scene.reachable(placements)
            steps_to_go = (_distance(placements, heading) * travelling).sum(2) / self._stride_m
            worth: hb.Array = scene.reward(placements) - _PULL * self._load * scene.user_worth * steps_to_go
            return worth

        # Altitude and power head for the goal's at once, so that one step need not repay a whole climb.
        hover = np.dstack([here[..., :2], goal[..., 2:]])
        plan, worth = best_of(scene.reachable(np.stack([heading, hover], 1)), value)
        for turn in range(self._rounds):
            offers = self._around(plan, min(self._stride_m, self._cell_m / 2))
            offers[:, 0, :, :2] = (plan + here)[..., :2] / 2
            plan, worth = improve(plan, worth, scene.reachable(offers), self._movers(turn), value)
        return plan

    def _movers(self, turn: int) -> hb.Array:
        """The drones that a round tries to move. In a large fleet they take turns."""
        drones = self._mission.drones.count
        count = min(drones, max(1, _LINKS_A_TRY // (drones * self._mission.users.count)))
        return ((self._step * self._rounds + turn) * count + np.arange(count)) % drones

    def _draw(self, *shape: int) -> hb.Array:
        return np.array([rng.random(shape) for rng in self._rngs])

    def _around(self, plan: hb.Array, radius_m: float) -> hb.Array:
        """Offers in opposite pairs, at distances spread evenly in logarithm up to the radius."""
        draws = self._draw(2, _TRIES // 2, self._mission.drones.count)
        steps_m = radius_m * 30.0 ** -draws[:, 0] * np.exp(2j * np.pi * draws[:, 1])
        steps_m = np.concatenate([steps_m, -steps_m], axis=1)
        offers = plan[:, None].repeat(_TRIES, 1)
        offers[..., :2] += np.stack([steps_m.real, steps_m.imag], axis=-1)
        return offers

    def _unserved_spots(self, plan: hb.Array) -> hb.Array:
        """For each drone, the position of a random user whom the plan leaves out."""
        scene = self._scene
        missed = scene.active & (scene.forecast(plan[:, None]).server[:, 0] < 0)
        picks = (self._draw(plan.shape[1]) * missed.sum(1, keepdims=True)).astype(int)
        users = np.take_along_axis((~missed).argsort(1, kind="stable"), picks, 1)
        return np.take_along_axis(scene.user_xy_m, users[..., None], 1)

    def _clustered(self, like: hb.Array, *, fresh: bool) -> hb.Array:
        """The centres of k-means, with the altitudes and powers of another placement."""
        scene, fleet = self._scene, self._mission.drones
        here_m = start_m = np.ascontiguousarray(scene.here[..., :2])
        if fresh:
            start_m = seed_centres(
                scene.user_xy_m, scene.active, scene.on_air, here_m, self._draw(fleet.count)
            )
        centres_m, _ = refine(scene.user_xy_m, scene.active, scene.on_air, start_m, fleet.capacity, 10)
        return np.dstack([match(here_m, centres_m, scene.on_air), like[..., 2:]])


def _distance(placements: hb.Array, reference: hb.Array) -> hb.Array:
    """Along the ground: (B, C, U, D) from (B, U, D), as (B, C, U)."""
    offsets_m = placements - reference[:, None]
    distance_m: hb.Array = np.sqrt(offsets_m[..., 0] ** 2 + offsets_m[..., 1] ** 2)
    return distance_m
