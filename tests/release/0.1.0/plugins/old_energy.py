from pydantic import Field

import hoverbench as hb


class OldEnergy(hb.Energy):
    """A fixed hover power, plus drag that grows with the cube of the airspeed."""

    name = "old-energy"
    version = 1  # raise it when the results change

    hover_w: float = Field(200.0, gt=0)
    """Power in a hover."""
    drag_kg_per_m: float = Field(0.02, ge=0)
    """Half of air density x drag coefficient x frontal area."""
    weight_n: float = Field(20.0, gt=0)
    """Weight of the drone."""

    def level_power_w(self, mission, airspeed_mps):
        return self.hover_w + self.drag_kg_per_m * airspeed_mps**3

    def climb_power_w(self, mission):
        return self.hover_w + self.weight_n * mission.drones.climb_mps


@hb.hookimpl
def hoverbench_energy_models():
    return [OldEnergy]
