import numpy as np

import hoverbench as hb
from hoverbench_plugins.mobility.waypoints import Rules, Wandering, empty_tracks, sample, wander


class RandomWaypoint(Wandering):
    """Each user walks to a uniform point, pauses, and repeats. It starts in the steady state."""

    name = "random-waypoint"

    def check(self, mission: hb.Mission) -> None:
        self.rules(mission, 0.0)

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Tracks:
        xy_m, rules = empty_tracks(mission, rngs), self.rules(mission, 0.0)
        for rng, tracks_m in zip(rngs, xy_m, strict=True):
            _walk(rng, rules, mission.step_s, tracks_m)
        return hb.Tracks(xy_m)


@hb.kernel
def _walk(rng: np.random.Generator, rules: Rules, step_s: float, tracks_m: hb.Array) -> None:
    for n in range(tracks_m.shape[1]):
        sample(wander(rng, rules), step_s, tracks_m[:, n])
