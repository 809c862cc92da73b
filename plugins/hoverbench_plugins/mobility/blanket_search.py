import math

import numpy as np
from pydantic import Field

import hoverbench as hb


class BlanketSearch(hb.Mobility):
    """Rescuers comb parallel strips from y = 0, as in section 3.2 of the paper.

    Each step adds a Gaussian with mean (0, speed x step) and deviation spread x sqrt(step / 60 s),
    reflected at the strip's edges.
    """

    name = "blanket-search"

    centres: int = Field(10, ge=1, le=hb.limits.USERS)
    """Number of rescue centres, each with one strip."""
    speed_mps: float = Field(0.8, ge=0, le=1000)
    """Mean speed along y."""
    spread_m: float = Field(20, ge=0, le=hb.limits.AREA_M)
    """Deviation of the scatter that one minute adds on each axis."""
    start_depth_m: float = Field(100, ge=0, le=hb.limits.AREA_M)
    """Rescuers start within this distance of y = 0."""

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Tracks:
        (width_m, height_m), users = mission.area_m, mission.users.count
        strip_m = width_m / self.centres
        corner_m = np.zeros((users, 2), np.float32)
        corner_m[:, 0] = np.arange(users) * self.centres // users * strip_m
        xy_m = np.empty((len(rngs), mission.steps + 1, users, 2), np.float32)
        pairs = [
            (strip_m, min(self.start_depth_m, height_m)),
            (strip_m, height_m),
            (0, self.speed_mps * mission.step_s),
        ]
        start_m, size_m, drift_m = np.tile(np.array(pairs, np.float32), users)
        deviation_m = np.float32(self.spread_m * math.sqrt(mission.step_s / 60))
        for rng, track in zip(rngs, xy_m.reshape(len(rngs), mission.steps + 1, -1), strict=True):
            rng.random(out=track[0], dtype=np.float32)
            rng.standard_normal(out=track[1:], dtype=np.float32)
            _walk(track, corner_m.ravel(), start_m, size_m, drift_m, deviation_m)
        return hb.Tracks(xy_m)


@hb.kernel
def _walk(
    track: hb.Array,
    corner_m: hb.Array,
    start_m: hb.Array,
    size_m: hb.Array,
    drift_m: hb.Array,
    deviation_m: np.float32,
) -> None:
    """Turns one episode's random draws into positions in place, while they are still in the cache."""
    offset_m = np.empty(len(corner_m), np.float32)
    for i in range(len(offset_m)):
        offset_m[i] = track[0, i] * start_m[i]
        track[0, i] = corner_m[i] + offset_m[i]
    for time in range(1, len(track)):
        row = track[time]
        for i in range(len(row)):
            free_m, period_m = offset_m[i] + drift_m[i] + deviation_m * row[i], size_m[i] + size_m[i]
            offset_m[i] = abs(free_m - period_m * np.rint(free_m / period_m))
            row[i] = corner_m[i] + offset_m[i]
