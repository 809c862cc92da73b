from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

import hoverbench as hb
from hoverbench_plugins.datafiles.geography import Placement, require_inside
from hoverbench_plugins.datafiles.options import TraceOptions
from hoverbench_plugins.datafiles.recording import Recording
from hoverbench_plugins.datafiles.text import cached

_NIGHT_S = 6 * 3600


class Trace(TraceOptions):
    """Replays recorded movement from CSV, GPX, ns-2, BonnMotion or SUMO FCD files, gzipped or not."""

    name = "trace"
    same_every_episode = True
    example: ClassVar[dict[str, Any]] = {"path": Path(__file__).with_name("trace_example.csv")}

    def recording(self) -> Recording:
        from hoverbench_plugins.datafiles.traces import read_traces  # imports pandas

        return cached(lambda: read_traces(self), self.path, self)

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
        if active.any(1).mean() < 0.5 and self._spanned(mission).any(1).mean() < 0.5:
            raise hb.InputError(
                f"{self._source}: nobody is recorded for most of the mission; set start_s to a busy time, "
                "align_starts: true for recordings from different days, or a shorter mission"
            )
        if absent := int((~active.any(0)).sum()):
            self._explain_absence(absent, mission_s)
        require_inside(xy_m[active], 0.5, mission.area_m, self._placement(mission), self._source)

    def _spanned(self, mission: hb.Mission) -> hb.Array:
        """Who is within a recording, even if its receiver or radio is off."""
        return replace(self.recording(), radio_on=None).sample(
            self.start_s + mission.times_s, self.max_gap_s
        )[1]

    def _explain_absence(self, absent: int, mission_s: float) -> None:
        """Those who come later in one long recording are only counted. Separate recordings are refused."""
        recording = self.recording()
        cause = f"{self._source}: {absent:,} of its {recording.users:,} users are never active in the mission"
        if not (self.align_starts or self.start_s) and np.diff(np.sort(recording.time_s)).max() > max(
            mission_s, _NIGHT_S
        ):
            raise hb.InputError(
                f"{cause}, and the recordings lie hours apart; set align_starts: true to replay them "
                "together, or start_s to choose one"
            )
        hb.notify(f"{cause}; to include them, set align_starts: true, another start_s or more steps")

    def landmarks(self, mission: hb.Mission) -> hb.Landmarks:
        return hb.Landmarks(self._placement(mission).on_earth)

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Tracks:
        return hb.Tracks(
            *(np.broadcast_to(array, (len(rngs), *array.shape)) for array in self._sampled(mission))
        )

    @property
    def _source(self) -> str:
        return f"{self.path[0]} and the other files" if len(self.path) > 1 else str(self.path[0])

    def _sampled(self, mission: hb.Mission) -> tuple[hb.Array, hb.Array]:
        inputs = self, mission.area_m, mission.steps, mission.step_s, mission.site.frame
        return cached(lambda: self._sample(mission), self.path, inputs)

    def _placement(self, mission: hb.Mission) -> Placement:
        recording, times_s = self.recording(), self.start_s + mission.times_s
        flown = (times_s[0] <= recording.time_s) & (recording.time_s <= times_s[-1])
        crs = self.guess_crs(recording.points, recording.degrees, self._source)
        return self.placement(
            crs, recording.points[flown] if flown.any() else recording.points, mission, self._source
        )

    def _sample(self, mission: hb.Mission) -> tuple[hb.Array, hb.Array]:
        recording = self.recording()
        placed = replace(recording, points=self._placement(mission)(recording.points))
        xy_m, active = placed.sample(self.start_s + mission.times_s, self.max_gap_s)
        # Where a user will first appear is the future, which controllers must not see.
        xy_m[active.cumsum(0) == 0] = np.divide(mission.area_m, 2)
        return xy_m.astype(np.float32), active
