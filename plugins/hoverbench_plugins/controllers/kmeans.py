from typing import ClassVar

import numpy as np
from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.planning.clusters import refine, seed_centres
from hoverbench_plugins.planning.formation import match


class Kmeans(hb.Controller):
    """Follow the centres of the users' clusters, with crowded clusters shedding users to their neighbours."""

    name = "kmeans"
    sees = "global"
    search_space: ClassVar[dict[str, str]] = {"rounds": "3..30", "loyalty": "0..0.5"}

    rounds: int = Field(10, ge=1, le=1000)
    """Lloyd's rounds at each step."""
    loyalty: float = Field(0.1, ge=0, le=1)
    """A fresh clustering replaces the tracked one only if it is tighter by this share."""

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Act:
        tracked_m: hb.Array | None = None

        def act(obs: hb.Observation) -> hb.Array:
            nonlocal tracked_m

            def refined(start_m: hb.Array) -> tuple[hb.Array, hb.Array]:
                capacity = mission.drones.capacity
                return refine(obs.user_xy_m, obs.user_active, obs.on_air, start_m, capacity, self.rounds)

            best_m, cost = refined(obs.drone_xy_m if tracked_m is None else tracked_m)
            if tracked_m is not None:
                cost *= 1 - self.loyalty
            for _ in range(8 if tracked_m is None else 1):
                draws = np.array([rng.random(mission.drones.count) for rng in rngs])
                seeds_m = seed_centres(obs.user_xy_m, obs.user_active, obs.on_air, obs.drone_xy_m, draws)
                fresh_m, fresh_cost = refined(seeds_m)
                best_m[fresh_cost < cost] = fresh_m[fresh_cost < cost]
                cost = np.minimum(cost, fresh_cost)
            tracked_m = match(obs.drone_xy_m, best_m, obs.on_air)
            moves_m: hb.Array = tracked_m - obs.drone_xy_m
            return moves_m

        return act
