import numpy as np
from pydantic import Field

import hoverbench as hb


class OldMobility(hb.Mobility):
    """Each user walks in a straight line from one random point to another."""

    name = "old-mobility"
    version = 1  # raise it when the results change

    speed_mps: float = Field(1.0, ge=0)
    """Walking speed."""

    def start(self, mission, rngs):
        ends_m = np.array([rng.random((2, mission.users.count, 2)) for rng in rngs]) * mission.area_m
        start_m, way_m = ends_m[:, :1], ends_m[:, 1:] - ends_m[:, :1]
        walked_m = self.speed_mps * mission.times_s[:, None, None]
        share = (walked_m / np.linalg.norm(way_m, axis=-1, keepdims=True)).clip(max=1)
        return hb.Tracks(start_m + share * way_m)  # (episodes, steps + 1, users, 2)


@hb.hookimpl
def hoverbench_mobility_models():
    return [OldMobility]
