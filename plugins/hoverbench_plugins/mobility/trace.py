from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

import hoverbench as hb
from hoverbench_plugins.datafiles.geography import require_inside
from hoverbench_plugins.datafiles.options import TraceOptions
from hoverbench_plugins.datafiles.recording import Recording
from hoverbench_plugins.datafiles.text import cached


class Trace(TraceOptions):
    """Replays recorded movement from CSV, GPX, ns-2, BonnMotion or SUMO FCD files, gzipped or not."""

    name = "trace"
    same_every_episode = True
    example: ClassVar[dict[str, Any]] = {"path": Path(__file__).with_name("trace_example.csv")}

    def recording(self) -> Recording:
        from hoverbench_plugins.datafiles.traces import read_traces  # imports pandas

        return cached(read_traces, self, self.path)

    def user_count(self) -> int:
        return self.recording().users

    def check(self, mission: hb.Mission) -> None:
        (xy_m, active), mission_s = self._sampled(mission), mission.steps * mission.step_s
        length_s = self.recording().time_s.max() - self.start_s
        if length_s < mission_s / 2:
            raise hb.InputError(
                f"{self._source}: the trace lasts {max(length_s, 0):g} s, "
                f"under half of the mission's {mission_s:g} s; "
                + (
                    "lower steps or step_s to fit, and drones.max_move_m with step_s"
                    if length_s >= 1
                    else "its times are unusable, or start_s is too late"
                )
            )
        if active.any(1).mean() < 0.5:
            raise hb.InputError(
                f"{self._source}: nobody is recorded for most of the mission; set start_s to a busy time, "
                "align_starts: true for recordings from different days, or a shorter mission"
            )
        require_inside(xy_m[active], 0.5, mission.area_m, self._source)

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Tracks:
        return hb.Tracks(
            *(np.broadcast_to(array, (len(rngs), *array.shape)) for array in self._sampled(mission))
        )

    @property
    def _source(self) -> str:
        return f"{self.path[0]} and the other files" if len(self.path) > 1 else str(self.path[0])

    def _sampled(self, mission: hb.Mission) -> tuple[hb.Array, hb.Array]:
        return cached(Trace._sample, self, self.path, mission.area_m, mission.steps, mission.step_s)

    def _sample(self, area_m: tuple[float, float], steps: int, step_s: float) -> tuple[hb.Array, hb.Array]:
        recording = self.recording()
        times_s = self.start_s + np.arange(steps + 1) * step_s
        flown = (times_s[0] <= recording.time_s) & (recording.time_s <= times_s[-1])
        points_m = self.place(recording.points, recording.degrees, area_m, self._source, flown)
        xy_m, active = replace(recording, points=points_m).sample(times_s, self.max_gap_s)
        # Where a user will first appear is the future, which controllers must not see.
        xy_m[active.cumsum(0) == 0] = np.divide(area_m, 2)
        return xy_m.astype(np.float32), active
