from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.learning.settings import preset
from hoverbench_plugins.planning.station_search import StationSearch, hold_stations


class Stations(hb.Learner):
    """Fly to the best fixed hover points for the scenario, which are chosen on training episodes."""

    name = "stations"
    sees = "global"  # matching drones to stations needs every drone's position
    quick_steps = 2_000

    train_steps: int = preset(hb.Learner, "train_steps", 11_520)
    validations: int = preset(hb.Learner, "validations", 6)
    episodes: int = Field(16, ge=1, le=1024)
    """Training episodes in each round of the search."""

    def trainer(self, ground: hb.TrainingGround) -> hb.Trainer:
        return StationSearch(self.episodes, ground)

    def policy(self, mission: hb.Mission, weights: hb.Arrays, rngs: hb.Rngs) -> hb.Act:
        stations_m = weights["stations_m"]
        if len(stations_m) != mission.drones.count:
            raise hb.InputError(
                f"it has {len(stations_m)} stations, and the scenario {mission.drones.count} drones"
            )
        return hold_stations(mission, stations_m)
