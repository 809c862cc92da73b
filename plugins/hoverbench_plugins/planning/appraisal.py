"""What placements are worth in one step of the planner, by the simulator's what-if.

A placement has a row for each drone: x, y, and then its altitude and power if they can be set.
"""

import numpy as np

import hoverbench as hb
from hoverbench_plugins.associations import LeastServed, Nearest, Strongest
from hoverbench_plugins.objectives import Served
from hoverbench_plugins.planning.gain_table import Gain
from hoverbench_plugins.planning.soft_count import SHARPEST, SoftCount

_GUIDE = 0.1  # weight of the soft count beside another objective, which may be flat or jump


class Appraisal:
    def __init__(self, mission: hb.Mission, episodes: int, gain: Gain | None = None) -> None:
        self._mission, self.what_if = mission, hb.WhatIf(mission, gain)
        self._count = SoftCount(mission, episodes)
        # The soft count is the expected value of the objective only under these rules.
        self._counts_users = type(mission.objective) is Served and type(mission.association) in (
            Nearest,
            Strongest,
            LeastServed,
        )
        self.can_screen = self._counts_users and not (mission.base and mission.base.backhaul)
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

    def service(self, placements: hb.Array, sharpest: int = SHARPEST) -> hb.Array:
        """The expected objective of a step there, (B, C)."""
        forecast = self.forecast(placements)
        worth = self._count(forecast.link, forecast.sinr, self.active, sharpest)
        return worth if forecast.objective is None else forecast.objective + self._guide * worth

    def service_if_moved(self, plan: hb.Array, offers: hb.Array, movers: hb.Array, sharpest: int) -> hb.Array:
        """Roughly what each mover alone gains at each of its offers, (B, K, movers), if `can_screen`."""
        stays = np.concatenate([plan[:, None], offers], axis=1)
        counts = np.empty((len(plan), stays.shape[1], len(movers)))
        # On several frequencies, users can join another station than their best, which the screen does not
        # follow.
        joined = self.forecast(plan[:, None]).link[:, 0] if self._mission.radio.frequencies > 1 else None
        for part, link, sinr in self.what_if.serve_if_moved(plan, stays, movers, self.user_xy_m, self.on_air):
            handed_on = None
            if joined is not None:
                handed_on = _net_flow(link[:, 0, 0], joined[part], len(self._mission.capacities))
            flat = (len(link), -1, link.shape[3])
            found = self._count(
                link.reshape(flat), sinr.reshape(flat), self.active, sharpest, part, handed_on
            )
            counts[part] = found.reshape(link.shape[:3])
        return counts[:, 1:] - counts[:, :1]

    def energy_cost(self, placements: hb.Array, steps: float = 1) -> hb.Array:
        """What each drone's energy takes from the reward, (B, C, U), with its flight spread over `steps`."""
        here = self.here[:, None]
        from_m, to_m = (self.targets(places).get("altitude_m") for places in (here, placements))
        return self._mission.energy_weight * self.what_if.energy_kj(
            here[..., :2], placements[..., :2], from_m, to_m, steps
        )

    def reward(self, placements: hb.Array, steps: float = 1) -> hb.Array:
        reward: hb.Array = self.service(placements) - self.energy_cost(placements, steps).sum(2)
        return reward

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


@hb.kernel
def _net_flow(best: hb.Array, joined: hb.Array, stations: int) -> hb.Array:
    """For each station, (B, S): the users that it would serve best, less those that it has."""
    flow = np.zeros((len(best), stations), np.int32)
    for b in range(len(best)):
        for n in range(best.shape[1]):
            if best[b, n] != joined[b, n]:
                flow[b, best[b, n]] += 1
                flow[b, joined[b, n]] -= 1
    return flow
