import hoverbench as hb
from hoverbench_plugins.planning.formation import hold_line


class Static(hb.Controller):
    """Fly to even slots on a line through the middle of the area, and hover."""

    name = "static"
    sees = "global"  # matching drones to slots needs every drone's position

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Act:
        return hold_line(mission, lambda step: mission.area_m[1] / 2)
