import math

import numpy as np
from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.mobility.waypoints import empty_tracks


class GaussMarkov(hb.Mobility):
    """Speed and heading each drift around their own mean, with memory. Walls mirror users.

    The speed is not clipped at zero, which keeps its mean and deviation: a negative one walks backwards.
    """

    name = "gauss-markov"

    speed_mps: float = Field(1, ge=0, le=1000)
    """Mean speed."""
    speed_deviation_mps: float = Field(0.3, ge=0, le=1000)
    """Deviation of the speed."""
    heading_deviation_deg: float = Field(30, ge=0, le=360)
    """Deviation of the heading around each user's own mean heading."""
    alpha: float = Field(0.85, ge=0, le=1)
    """Correlation of speed and heading over `alpha_s`. At 1, users walk straight."""
    alpha_s: float = Field(60, ge=0.001, le=1e9)
    """The interval that `alpha` belongs to."""

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Tracks:
        xy_m, alpha = empty_tracks(mission, rngs), self.alpha ** (mission.step_s / self.alpha_s)
        kicks = math.sqrt(1 - alpha**2) * np.array(
            [self.speed_deviation_mps, math.radians(self.heading_deviation_deg)]
        )
        area_m = np.array(mission.area_m, np.float32)
        for rng, tracks_m in zip(rngs, xy_m, strict=True):
            start = rng.random((mission.users.count, 3), np.float32)
            noise = rng.standard_normal((mission.steps, 2, mission.users.count), np.float32)
            _remember(noise, kicks.astype(np.float32), np.float32(alpha))
            strides_m = (self.speed_mps + noise[:, 0]) * mission.step_s
            headings = noise[:, 1] + 2 * np.pi * start[:, 2]
            tracks_m[0] = start[:, :2] * area_m
            tracks_m[1:, :, 0] = strides_m * np.cos(headings)
            tracks_m[1:, :, 1] = strides_m * np.sin(headings)
            _walk(tracks_m.reshape(len(tracks_m), -1), np.tile(2 * area_m.astype(float), mission.users.count))
        return hb.Tracks(xy_m)


@hb.kernel
def _remember(noise: hb.Array, kicks: hb.Array, alpha: np.float32) -> None:
    """White noise (steps, 2, N) becomes each user's departure from its mean speed and heading, in place."""
    for time in range(len(noise)):
        for kind in range(2):
            row, last, memory = noise[time, kind], noise[time - 1, kind], alpha * np.float32(time > 0)
            for n in range(len(row)):
                row[n] = memory * last[n] + kicks[kind] * row[n]


@hb.kernel
def _walk(track_m: hb.Array, period_m: hb.Array) -> None:
    """Sums the moves in place. Folding a free walk mirrors position, heading and mean heading at walls."""
    free_m = np.zeros(track_m.shape[1])
    for row in track_m:
        for i in range(len(row)):
            free_m[i] += row[i]
            row[i] = abs(free_m[i] - period_m[i] * np.rint(free_m[i] / period_m[i]))
