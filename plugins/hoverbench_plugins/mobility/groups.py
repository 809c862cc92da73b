import numpy as np
from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.mobility.waypoints import Rules, Wandering, empty_tracks, follow, sample, wander


class Groups(Wandering):
    """Reference point group mobility (Hong et al. 1999): members keep near a centre that wanders.

    Members never change groups.
    """

    name = "groups"

    size: float = Field(20, ge=1, le=hb.limits.USERS)
    """Mean number of members. The last group takes the users that are left."""
    size_deviation: float = Field(0, ge=0, le=hb.limits.USERS)
    """Deviation of the number of members."""
    radius_m: float = Field(100, ge=0, le=hb.limits.AREA_M)
    """Greatest distance of a member from its centre."""

    def check(self, mission: hb.Mission) -> None:
        if 2 * self.radius_m >= min(mission.area_m):
            raise hb.InputError(
                f"radius_m must be under half of the area's shorter side, {min(mission.area_m):g} m"
            )
        self.rules(mission, self.radius_m)

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Tracks:
        xy_m, rules = empty_tracks(mission, rngs), self.rules(mission, self.radius_m)
        for rng, tracks_m in zip(rngs, xy_m, strict=True):
            _walk(rng, rules, self.size, self.size_deviation, self.radius_m, mission.step_s, tracks_m)
        return hb.Tracks(xy_m)


@hb.kernel
def _walk(
    rng: np.random.Generator,
    rules: Rules,
    size: float,
    size_deviation: float,
    radius_m: float,
    step_s: float,
    tracks_m: hb.Array,
) -> None:
    placed, users = 0, tracks_m.shape[1]
    while placed < users:
        members = round(rng.normal(size, size_deviation))
        if members >= 1:
            centre = wander(rng, rules)
            for k in range(len(centre)):
                centre[k, 1], centre[k, 2] = centre[k, 1] + radius_m, centre[k, 2] + radius_m
            for n in range(placed, min(placed + members, users)):
                route = follow(rng, centre, radius_m, rules.min_speed_mps, rules.max_speed_mps)
                sample(route, step_s, tracks_m[:, n])
            placed += members
