"""What placements are worth in one step of the planner, by the simulator's what-if.

A placement has a row for each drone: x, y, and then its altitude and power if they can be set.
"""

import numpy as np

import hoverbench as hb
from hoverbench_plugins.associations import LeastServed, Nearest, Strongest
from hoverbench_plugins.objectives import Served
from hoverbench_plugins.planning.soft_count import SHARPEST, SoftCount

_GUIDE = 0.1  # weight of the soft count beside another objective, which may be flat or jump


class Appraisal:
    def __init__(self, mission: hb.Mission, episodes: int) -> None:
        self._mission, self.what_if, self._count = mission, hb.WhatIf(mission), SoftCount(mission, episodes)
        # The soft count is the expected value of the objective only under these rules.
        self._counts_users = type(mission.objective) is Served and type(mission.association) in (
            Nearest,
            Strongest,
            LeastServed,
        )
        self.user_worth = np.ones((episodes, 1))  # of one served user, in the objective's unit
        self._guide = self.user_worth

    def begin(self, obs: hb.Observation, user_xy_m: hb.Array, active: hb.Array, held_steps: float) -> None:
        """`user_xy_m` and `active` are the users as they are expected to be when the step is scored."""
        self._count.calibrate(obs)
        self.user_xy_m, self.active = np.ascontiguousarray(user_xy_m), np.ascontiguousarray(active)
        self.on_air, self._held_steps = obs.on_air, held_steps
        self.here = np.dstack([obs.drone_xy_m, *(getattr(obs, name) for name in self._mission.controls)])
        if not self._counts_users:
            self.what_if.follow(obs)

    def set_scale(self, placements: hb.Array) -> None:
        """Finds what a user is worth, from the best of some plausible placements."""
        if self._counts_users:
            return
        forecast = self.forecast(placements)
        size = np.abs(np.asarray(forecast.objective)).max(1, keepdims=True)
        self.user_worth = np.where(size > 0, size / forecast.served.max(1, keepdims=True).clip(1), 1.0)
        self._guide = np.where(size > 0, _GUIDE * self.user_worth, 1.0)

    @property
    def sharpness(self) -> hb.Array:
        """How predictable the service has been in each episode, from 0 to SHARPEST."""
        return self._count.sharpness

    def targets(self, placements: hb.Array) -> dict[str, hb.Array]:
        return {name: placements[..., column] for column, name in enumerate(self._mission.controls, 2)}

    def forecast(self, placements: hb.Array) -> hb.Forecast:
        return self.what_if.serve(
            placements[..., :2],
            self.user_xy_m,
            self.active,
            self.on_air,
            **self.targets(placements),
            held_steps=self._held_steps,
        )

    def reward(self, placements: hb.Array, steps: float = 1, sharpest: int = SHARPEST) -> hb.Array:
        """The expected reward of a step there, (B, C), with the flight's energy spread over `steps`."""
        forecast, here = self.forecast(placements), self.here[:, None]
        worth = self._count(forecast, self.active, sharpest)
        if forecast.objective is not None:
            worth = forecast.objective + self._guide * worth
        energy_kj = self.what_if.energy_kj(
            here[..., :2],
            placements[..., :2],
            self.targets(here).get("altitude_m"),
            self.targets(placements).get("altitude_m"),
        )
        return self._mission.reward(worth, energy_kj.sum(2) / steps)

    def reachable(self, placements: hb.Array) -> hb.Array:
        """Where one step towards them ends."""
        here, reached = self.here[:, None], placements.copy()
        on_air = self.on_air[:, None] if self._mission.drones.separation_m else None
        reached[..., :2] = self.what_if.reach(here[..., :2], placements[..., :2], on_air)
        if (altitude_m := self.targets(reached).get("altitude_m")) is not None:
            altitude_m[...] = self.what_if.climb(self.targets(here)["altitude_m"], altitude_m)
        return reached

    def commit(self, placement: hb.Array) -> hb.Action:
        self._count.promise(self.forecast(placement[:, None]), self.active)
        return hb.Action(placement[..., :2] - self.here[..., :2], **self.targets(placement))
