import hoverbench as hb
from hoverbench_plugins.planning.formation import hold_line


class Sweep(hb.Controller):
    """Cross the area in a line abreast at constant speed."""

    name = "sweep"
    sees = "global"  # matching drones to slots needs every drone's position

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Act:
        return hold_line(mission, lambda step: mission.area_m[1] * step / mission.steps)
