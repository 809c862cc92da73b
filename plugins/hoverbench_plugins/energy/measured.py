import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import hoverbench as hb
from hoverbench_plugins.energy.multirotor import require_one_density

# DJI Matrice 100 battery power in W, averaged from the flight logs of Rodrigues et al. 2021
# (doi 10.1184/R1/12683453, CC BY 4.0). Flights that were set to 12 m/s reached 10.6 m/s.
_M100_PAYLOADS_G = (0, 250, 500)
_M100_LEVEL_W = {
    4: (456, 506, 557),
    6: (453, 506, 550),
    8: (455, 499, 546),
    10: (458, 498, 544),
    10.6: (488, 532, 566),
}
_M100_CLIMB_W = (543, 592, 640)
_M100_HOVER_W, _M100_MASS_G = 477, 3680

Amount = Annotated[float, Field(ge=0, le=1e9)]


class Measured(hb.Energy):
    """Battery power from flight logs or a data sheet, interpolated by airspeed.

    Give one of `preset`, `table` and `hover_time_min`. With none, it is the Matrice 100.
    """

    name = "measured"
    handles_varying_height = True

    preset: Literal["matrice-100"] | None = None
    """A drone whose logs are built in. The Matrice 100's battery holds 99.9 Wh."""
    payload_g: float = Field(0, ge=0, le=500)
    """The preset's payload."""
    table: tuple[tuple[Amount, Amount], ...] | None = None
    """Rows of [airspeed in m/s, power in W], with one for 0 m/s."""
    hover_time_min: float | None = Field(None, ge=0.01, le=1e6)
    """A data sheet's hover time. The power is then the same at every speed."""
    battery_wh: float | None = Field(None, gt=0, le=1e9)
    """The battery that gives that hover time. By default, `drones.battery_wh`."""
    climb_w: Amount | None = None
    """Power in a climb. By default the preset's, or else 14% above a hover, as in the Matrice 100's logs."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.preset, self.table, self.hover_time_min)) > 1:
            raise ValueError("give only one of preset, table and hover_time_min")
        if self.payload_g and not self._is_preset:
            raise ValueError("payload_g applies only to the preset")
        if self.battery_wh and not self.hover_time_min:
            raise ValueError("battery_wh goes with hover_time_min; the fleet's battery is drones.battery_wh")
        speeds_mps = [speed for speed, _ in self.table or ()]
        if self.table is not None and (0 not in speeds_mps or len(set(speeds_mps)) < len(speeds_mps)):
            raise ValueError("table needs a row for 0 m/s (a hover), and no speed twice")
        return self

    @property
    def _is_preset(self) -> bool:
        return self.table is None and self.hover_time_min is None

    def _rows(self, mission: hb.Mission) -> list[tuple[float, float]]:
        if self.hover_time_min:
            return [(0, (self.battery_wh or mission.drones.battery_wh) * 60 / self.hover_time_min)]
        if self.table:
            return sorted(self.table)
        hover_w = _M100_HOVER_W * (1 + self.payload_g / _M100_MASS_G) ** 1.5
        return [(0, hover_w), *((speed, self._at_payload(row)) for speed, row in _M100_LEVEL_W.items())]

    def _at_payload(self, powers_w: tuple[int, ...]) -> float:
        return float(np.interp(self.payload_g, _M100_PAYLOADS_G, powers_w))

    def check(self, mission: hb.Mission) -> None:
        require_one_density(mission)
        needed_mps = mission.drones.speed_mps + math.hypot(*mission.wind_mps)
        known_mps = self._rows(mission)[-1][0]
        if not self.hover_time_min and needed_mps > known_mps:
            raise hb.InputError(
                f"the measurements end at {known_mps:g} m/s, but drones.speed_mps plus the wind is "
                f"{needed_mps:.1f} m/s; fly slower, or give a table that reaches that far"
            )

    def level_power_w(
        self, mission: hb.Mission, airspeed_mps: hb.Array, altitude_m: hb.Array | None = None
    ) -> hb.Array:
        speeds_mps, powers_w = zip(*self._rows(mission), strict=True)
        return np.asarray(np.interp(airspeed_mps, speeds_mps, powers_w))

    def climb_power_w(self, mission: hb.Mission, altitude_m: hb.Array | None = None) -> float:
        if self.climb_w is not None:
            return self.climb_w
        if self._is_preset:
            return self._at_payload(_M100_CLIMB_W)
        return self._rows(mission)[0][1] * _M100_CLIMB_W[0] / _M100_HOVER_W
