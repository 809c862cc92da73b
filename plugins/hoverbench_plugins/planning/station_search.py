"""The search for the fixed hover points that serve a scenario best, on training episodes."""

import numpy as np

import hoverbench as hb
from hoverbench_plugins.planning.formation import match
from hoverbench_plugins.planning.outlook import Outlook
from hoverbench_plugins.planning.search import best_of, improve

_MOMENTS, _ROUNDS, _FRESH_STARTS = 8, 4, 8


def hold_stations(mission: hb.Mission, stations_m: hb.Array) -> hb.Act:
    """Each drone takes the nearest station of its frequency, and flies the shortest way there."""
    what_if, goal_m = hb.WhatIf(mission), None

    def act(obs: hb.Observation) -> hb.Array:
        nonlocal goal_m
        if goal_m is None:
            frequency = np.broadcast_to(
                np.arange(len(stations_m)) % mission.radio.frequencies, obs.on_air.shape
            )
            goal_m = match(obs.drone_xy_m, np.broadcast_to(stations_m, obs.drone_xy_m.shape), frequency)
        moves_m: hb.Array = what_if.route(obs.drone_xy_m, goal_m)[0] - obs.drone_xy_m
        return moves_m

    return act


class StationSearch(hb.Trainer):
    """Each update improves the stations on some moments of new episodes, by smaller and smaller steps."""

    def __init__(self, episodes: int, ground: hb.TrainingGround) -> None:
        self._episodes, self._ground, self._mission = episodes, ground, ground.mission
        self.steps_per_update = episodes * ground.mission.steps
        self._stations_m = ground.simulator([0]).drone_xy_m[0]

    def update(self, index: int, progress: float) -> dict[str, float]:
        rng, mission = np.random.default_rng([self._ground.seed, index]), self._mission
        moments = self._moments(range(index * self._episodes, (index + 1) * self._episodes), rng)
        # One more scene holds a sample of all those users at once, for the k-means starts.
        pooled = self._pooled(moments, rng)

        def value(placements: hb.Array) -> hb.Array:
            batch = placements.repeat(self._episodes, 0)
            worth = np.mean([moment.scene.reward(batch, mission.steps).mean(0) for moment in moments], axis=0)
            return np.array(worth, ndmin=2)

        held = pooled.scene.here.copy()
        held[0, :, :2] = self._stations_m
        starts = [held, *(pooled.clustered(held, fresh=True) for _ in range(_FRESH_STARTS))]
        best, worth = best_of(pooled.allowed(np.stack(starts, 1), held), value)
        for _ in range(_ROUNDS):
            offers = pooled.allowed(pooled.around(best, pooled.cell_m * (1 - progress) / 2), best)
            best, worth = improve(best, worth, offers, rng.permutation(mission.drones.count)[:16], value)
        self._stations_m = best[0, :, :2]
        return {"expected_reward": float(worth[0] * mission.steps)}

    def _moments(self, episodes: range, rng: np.random.Generator) -> list[Outlook]:
        simulator, act = self._ground.simulator(episodes), hold_stations(self._mission, self._stations_m)
        chosen = ((np.arange(_MOMENTS) + rng.random()) * self._mission.steps / _MOMENTS).astype(int)
        moments = []
        while not simulator.done:
            obs = simulator.observe("global")
            if obs.step in chosen:
                moments.append(Outlook(self._mission, [rng] * len(episodes)))
                moments[-1].begin(obs, obs.user_xy_m, obs.user_active)
                moments[-1].scene.set_scale(moments[-1].scene.here[:, None])
            simulator.step(act(obs))
        return moments

    def _pooled(self, moments: list[Outlook], rng: np.random.Generator) -> Outlook:
        obs, count = self._ground.simulator([0]).observe("global"), self._mission.users.count
        users_m = np.concatenate([moment.scene.user_xy_m[moment.scene.active] for moment in moments])
        sample_m = rng.choice(users_m, count)[None] if len(users_m) else obs.user_xy_m
        pooled = Outlook(self._mission, [rng])
        pooled.begin(obs, sample_m, np.ones((1, count), bool))
        return pooled

    def weights(self) -> hb.Arrays:
        return {"stations_m": self._stations_m}

    def state(self) -> hb.Arrays:
        return self.weights()

    def restore(self, state: hb.Arrays) -> None:
        self._stations_m = state["stations_m"]
