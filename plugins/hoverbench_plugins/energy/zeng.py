import math

import numpy as np
from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.energy.multirotor import induced_share, require_one_density


class Zeng(hb.Energy):
    """Rotary-wing shaft power in level flight (Zeng, Xu and Zhang 2019).

    The model has no climb term: a climb costs the hover power plus weight times climb speed.
    """

    name = "zeng"
    handles_varying_height = True

    weight_n: float = Field(20, gt=0, le=1e6)
    """Weight of the drone."""
    air_density: float = Field(1.225, ge=0.001, le=100)
    """Density of the air, in kg/m3."""
    disc_area_m2: float = Field(0.503, ge=1e-6, le=1000)
    """Area swept by the rotors."""
    tip_speed_mps: float = Field(120, ge=1, le=1000)
    """Speed of a blade's tip."""
    solidity: float = Field(0.05, ge=0, le=1)
    """Share of the disc that the blades cover."""
    blade_drag: float = Field(0.012, ge=0, le=100)
    """Profile drag coefficient of the blades."""
    induced_correction: float = Field(0.1, ge=0, le=10)
    """Induced power above the ideal, as a share."""
    body_drag_ratio: float = Field(0.6, ge=0, le=100)
    """Fuselage drag ratio."""

    def check(self, mission: hb.Mission) -> None:
        require_one_density(mission)

    def level_power_w(
        self, mission: hb.Mission, airspeed_mps: hb.Array, altitude_m: hb.Array | None = None
    ) -> hb.Array:
        blades_kg_per_m = self.air_density * self.solidity * self.disc_area_m2
        inflow_mps = math.sqrt(self.weight_n / (2 * self.air_density * self.disc_area_m2))
        blade_w = self.blade_drag / 8 * blades_kg_per_m * self.tip_speed_mps**3
        induced_w = (1 + self.induced_correction) * self.weight_n * inflow_mps
        power_w: hb.Array = (
            blade_w * (1 + 3 * airspeed_mps**2 / self.tip_speed_mps**2)
            + induced_w * induced_share(airspeed_mps, inflow_mps)
            + 0.5 * self.body_drag_ratio * blades_kg_per_m * airspeed_mps**3
        )
        return power_w

    def climb_power_w(self, mission: hb.Mission, altitude_m: hb.Array | None = None) -> float:
        return float(self.level_power_w(mission, np.zeros(1))[0]) + self.weight_n * mission.drones.climb_mps
