import math
from typing import ClassVar

from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.planning.motion import MotionEstimate
from hoverbench_plugins.planning.plan import Plan


class Planner(hb.Controller):
    """Predict the users' next positions, and search the simulator's what-if for the highest reward."""

    name = "planner"
    sees: ClassVar[hb.Level] = "global"
    search_space: ClassVar[dict[str, str]] = {"rounds": "1..12"}

    rounds: int | None = Field(None, ge=1, le=1000)
    """Rounds of search for each move and goal. By default 5 to 10, and fewer for a large fleet."""

    def plan(self, mission: hb.Mission, rngs: hb.Rngs) -> Plan:
        # Checking a round's best changes costs the whole fleet's links, and a larger fleet needs more tries.
        affordable = round(9 * math.sqrt(20_000 / (mission.drones.count**2 * mission.users.count)))
        # On several frequencies the screen of single moves is rougher. Hills and controls make a round dear.
        needs_more = mission.radio.frequencies > 1 and not (mission.site.terrain or mission.controls)
        enough = 10 if needs_more else 5
        return Plan(mission, rngs, self.rounds or min(enough, max(1, affordable)))

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Act:
        plan, motion = self.plan(mission, rngs), MotionEstimate(len(rngs), mission.users.count)
        return lambda obs: plan.action(obs, motion.predict(obs), obs.user_active)


class Oracle(Planner):
    """The planner, told the users' next positions. A reference, not a bound."""

    name = "oracle"
    sees = "oracle"

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Act:
        plan = self.plan(mission, rngs)
        return lambda obs: plan.action(obs, obs.future_xy_m[:, 0], obs.future_active[:, 0])
