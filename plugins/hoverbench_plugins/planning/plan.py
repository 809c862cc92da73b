"""One episode batch of the planner: choose where the fleet should be, then the best move towards it."""

import math

import numpy as np

import hoverbench as hb
from hoverbench_plugins.planning.clusters import refine, seed_centres
from hoverbench_plugins.planning.formation import match
from hoverbench_plugins.planning.search import best_of, improve
from hoverbench_plugins.planning.soft_count import SoftCount

_HORIZON_STEPS = 10  # over which a better place must repay the journey to it; more in a wide area
_LOSS_IN_TRANSIT = 0.2  # share of its load that a travelling drone is taken to lose
_PULL = 0.3  # share of its load that a travelling drone gives up for a step of progress
_GOAL_SHARPNESS = 3  # a goal must stay good while users move, so its count is never sharper
_LINKS_A_TRY = 2_000_000  # bounds the work of a round
_TRIES = 6  # places offered to each drone in a round


class Plan:
    def __init__(self, mission: hb.Mission, rngs: hb.Rngs, rounds: int) -> None:
        self._mission, self._rngs, self._rounds = mission, rngs, rounds
        self._what_if, self._count = hb.WhatIf(mission), SoftCount(mission, len(rngs))
        fleet = mission.drones
        self._stride_m = max(fleet.max_move_m, 1e-6)
        self._cell_m = math.sqrt(mission.area_m[0] * mission.area_m[1] / fleet.count)
        self._load = min(fleet.capacity, mission.users.count / fleet.count)
        self._horizon_steps = max(_HORIZON_STEPS, 2 * self._cell_m / self._stride_m)
        self._goal_m: hb.Array | None = None

    def moves(self, obs: hb.Observation, user_xy_m: hb.Array, active: hb.Array) -> hb.Array:
        """`user_xy_m` and `active` are the users as they are expected to be when the step is scored."""
        self._count.calibrate(obs)
        self._obs, self._scene = (
            obs,
            (np.ascontiguousarray(user_xy_m), np.ascontiguousarray(active), obs.on_air),
        )
        self._goal_m = self._choose_goal()
        next_m = self._choose_next(self._goal_m)
        self._count.promise(self._what_if.serve(next_m[:, None], *self._scene), active)
        moves_m: hb.Array = next_m - obs.drone_xy_m
        return moves_m

    def _choose_goal(self) -> hb.Array:
        """The best placement with no move limit. A search within reach alone sticks in poor optima."""
        obs, mission = self._obs, self._mission
        here_m, horizon = obs.drone_xy_m, min(self._horizon_steps, mission.steps - obs.step)

        def value(placements_m: hb.Array) -> hb.Array:
            late_steps = (_distance(placements_m, here_m) / self._stride_m - 1).clip(0).sum(2)
            cost = self._energy_cost(placements_m) + _LOSS_IN_TRANSIT * self._load * late_steps
            worth: hb.Array = self._served(placements_m, sharpest=_GOAL_SHARPNESS) - cost / horizon
            return worth

        def inside(offers_m: hb.Array) -> hb.Array:
            return offers_m.clip(0, mission.area_m)

        starts_m = [here_m] if self._goal_m is None else [self._goal_m, here_m]
        starts_m += [self._clustered(fresh=False)] + [
            self._clustered(fresh=True) for _ in range(2 if obs.step else 12)
        ]
        goal_m, worth = best_of(inside(np.stack(starts_m, 1)), value)
        for turn in range(self._rounds * (1 if obs.step else 4)):
            offers_m = self._around(goal_m, self._cell_m / 2)
            offers_m[:, 0] = self._unserved_spots(goal_m)
            goal_m, worth = improve(goal_m, worth, inside(offers_m), self._movers(turn), value)
        # Drones can trade places freely only on the same frequency.
        frequency = np.arange(mission.drones.count) % mission.radio.frequencies
        return match(here_m, goal_m, np.where(obs.on_air, frequency, -1))

    def _choose_next(self, goal_m: hb.Array) -> hb.Array:
        here_m = self._obs.drone_xy_m
        travelling = _distance(goal_m[:, None], here_m) > self._stride_m

        def value(placements_m: hb.Array) -> hb.Array:
            steps_to_go = (_distance(placements_m, goal_m) * travelling).sum(2) / self._stride_m
            cost = self._energy_cost(placements_m) + _PULL * self._load * steps_to_go
            worth: hb.Array = self._served(placements_m) - cost
            return worth

        def reachable(offers_m: hb.Array) -> hb.Array:
            return self._what_if.reach(here_m[:, None], offers_m)

        next_m, worth = best_of(reachable(np.stack([goal_m, here_m], 1)), value)
        for turn in range(self._rounds):
            offers_m = self._around(next_m, min(self._stride_m, self._cell_m / 2))
            offers_m[:, 0] = (next_m + here_m) / 2
            next_m, worth = improve(next_m, worth, reachable(offers_m), self._movers(turn), value)
        return next_m

    def _movers(self, turn: int) -> hb.Array:
        """The drones that a round tries to move. In a large fleet they take turns."""
        drones = self._mission.drones.count
        count = min(drones, max(1, _LINKS_A_TRY // (drones * self._mission.users.count)))
        return ((self._obs.step * self._rounds + turn) * count + np.arange(count)) % drones

    def _served(self, placements_m: hb.Array, **limit: int) -> hb.Array:
        return self._count(self._what_if.serve(placements_m, *self._scene), self._scene[1], **limit)

    def _energy_cost(self, placements_m: hb.Array) -> hb.Array:
        energy_kj = self._what_if.energy_kj(self._obs.drone_xy_m[:, None], placements_m)
        cost: hb.Array = self._mission.energy_weight * energy_kj.sum(2)
        return cost

    def _draw(self, *shape: int) -> hb.Array:
        return np.array([rng.random(shape) for rng in self._rngs])

    def _around(self, plan_m: hb.Array, radius_m: float) -> hb.Array:
        """Offers in opposite pairs, at distances spread evenly in logarithm up to the radius."""
        draws = self._draw(2, _TRIES // 2, self._mission.drones.count)
        steps_m = radius_m * 30.0 ** -draws[:, 0] * np.exp(2j * np.pi * draws[:, 1])
        steps_m = np.concatenate([steps_m, -steps_m], axis=1)
        offers_m: hb.Array = plan_m[:, None] + np.stack([steps_m.real, steps_m.imag], axis=-1)
        return offers_m

    def _unserved_spots(self, plan_m: hb.Array) -> hb.Array:
        """For each drone, the position of a random user whom the plan leaves out."""
        user_xy_m, active, _ = self._scene
        missed = active & (self._what_if.serve(plan_m[:, None], *self._scene).server[:, 0] < 0)
        picks = (self._draw(plan_m.shape[1]) * missed.sum(1, keepdims=True)).astype(int)
        users = np.take_along_axis((~missed).argsort(1, kind="stable"), picks, 1)
        return np.take_along_axis(user_xy_m, users[..., None], 1)

    def _clustered(self, *, fresh: bool) -> hb.Array:
        here_m, fleet = self._obs.drone_xy_m, self._mission.drones
        start_m = seed_centres(*self._scene, here_m, self._draw(fleet.count)) if fresh else here_m
        return match(here_m, refine(*self._scene, start_m, fleet.capacity, 10)[0], self._obs.on_air)


def _distance(placements_m: hb.Array, reference_m: hb.Array) -> hb.Array:
    """(B, C, U, 2) from (B, U, 2), as (B, C, U)."""
    offsets_m = placements_m - reference_m[:, None]
    distance_m: hb.Array = np.sqrt(offsets_m[..., 0] ** 2 + offsets_m[..., 1] ** 2)
    return distance_m
