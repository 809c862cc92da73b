from typing import Any

import numpy as np
from pydantic import Field

import hoverbench as hb


def induced_share(airspeed_mps: hb.Array, hover_inflow_mps: Any) -> hb.Array:
    """Induced power in level flight over that in a hover, in the form that loses no digits at speed."""
    x = airspeed_mps**2 / (2 * hover_inflow_mps**2)
    share: hb.Array = 1 / np.sqrt(np.sqrt(1 + x**2) + x)
    return share


def require_one_density(mission: hb.Mission) -> None:
    """For a model whose power ignores height. The air is a tenth thinner 1,000 m higher."""
    low_m, high_m = mission.drones.altitude_range_m or (0, 0)
    if high_m - low_m > 1000:
        raise hb.InputError(
            "it assumes one air density, so drones.altitude_range_m may span at most 1,000 m, not "
            f"{high_m - low_m:g}"
        )


class Multirotor(hb.Energy):
    """Blade, body and induced power from momentum theory, eq. 4 and 5 of the paper.

    This is shaft power: it omits the losses of motors and electronics, and the radio.
    """

    name = "multirotor"
    handles_varying_height = True

    weight_n: float = Field(23.84, gt=0, le=1e6)
    """Weight of the drone."""
    rotors: int = Field(4, ge=1, le=100)
    """Number of rotors."""
    tip_speed_mps: float = Field(102, ge=1, le=1000)
    """Speed of a blade's tip."""
    body_area_m2: float = Field(0.038, ge=0, le=1000)
    """Frontal area of the fuselage."""
    body_drag: float = Field(0.9, ge=0, le=100)
    """Drag coefficient of the fuselage."""
    disc_area_m2: float = Field(0.06, ge=1e-6, le=1000)
    """Area swept by one rotor."""
    blade_drag: float = Field(0.002, ge=0, le=100)
    """Profile drag coefficient of the blades."""
    solidity: float = Field(0.05, ge=0, le=1)
    """Share of the disc that the blades cover."""
    air_density: float = Field(1.225, ge=0.001, le=100)
    """Density of the air at ground level, in kg/m3."""

    def _terms(self, mission: hb.Mission, altitude_m: hb.Array | None) -> tuple[Any, Any, Any]:
        """Air density at altitude, blade power in a hover, and induced velocity in a hover."""
        height_m = mission.drones.altitude_m if altitude_m is None else altitude_m
        density = self.air_density * (1 - 2.2558e-5 * height_m) ** 4.2577
        air_kg_per_m = self.rotors * density * self.disc_area_m2
        blade_w = self.blade_drag / 8 * self.solidity * air_kg_per_m * self.tip_speed_mps**3
        return density, blade_w, np.sqrt(self.weight_n / (2 * air_kg_per_m))

    def level_power_w(
        self, mission: hb.Mission, airspeed_mps: hb.Array, altitude_m: hb.Array | None = None
    ) -> hb.Array:
        density, blade_w, inflow_mps = self._terms(mission, altitude_m)
        power_w: hb.Array = (
            blade_w * (1 + 3 * airspeed_mps**2 / self.tip_speed_mps**2)
            + 0.5 * self.body_drag * self.body_area_m2 * density * airspeed_mps**3
            + self.weight_n * inflow_mps * induced_share(airspeed_mps, inflow_mps)
        )
        return power_w

    def climb_power_w(self, mission: hb.Mission, altitude_m: hb.Array | None = None) -> Any:
        _, blade_w, inflow_mps = self._terms(mission, altitude_m)
        climb_mps = mission.drones.climb_mps
        return self.weight_n / 2 * (climb_mps + np.hypot(climb_mps, 2 * inflow_mps)) + blade_w
