import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

import hoverbench as hb
from hoverbench_plugins.datafiles.options import SiteOptions
from hoverbench_plugins.datafiles.sites import Sites, place_points, read_sites
from hoverbench_plugins.datafiles.text import cached
from hoverbench_plugins.mobility.waypoints import MOST_LEGS, empty_tracks, follow, sample

_EXAMPLE = (
    (0.2, 0.25, 3),
    (0.5, 0.5, 5),
    (0.8, 0.3, 2),
    (0.3, 0.8, 2),
    (0.75, 0.75, 3),
)  # shares of the area


class Hotspots(SiteOptions):
    """Teams work at a site, then walk to another, chosen in proportion to its weight.

    They spread over a site that is a polygon. Without `sites` or `path`, it uses five example sites scaled
    to the area.
    """

    name = "hotspots"

    sites: tuple[Annotated[tuple[float, ...], Field(min_length=2, max_length=3)], ...] | None = Field(
        None, min_length=1
    )
    """Rows of [x, y] or [x, y, weight]. With `units: degrees`, x is the longitude."""
    teams: int = Field(10, ge=1, le=hb.limits.USERS)
    """Number of teams, among which the users are shared evenly."""
    work_s: float = Field(1200, ge=1, le=1e9)
    """Mean stay at a site, exponentially distributed."""
    speed_mps: float = Field(1.4, ge=0.001, le=1000)
    """Speed between sites."""
    radius_m: float = Field(100, ge=0, le=hb.limits.AREA_M)
    """Greatest distance of a member from its team's centre."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.sites and self.path:
            raise ValueError("give sites or path, not both (unset an inherited one with null)")
        if (self.weight or self.layer) and not self.path:
            raise ValueError("weight and layer go with the file in path; inline sites are [x, y, weight]")
        if self.weights and not self.weight:
            raise ValueError("weights needs weight, the property that holds the categories")
        if any(weight < 0 for _, _, *weights in self.sites or () for weight in weights):
            raise ValueError("a site's weight is negative")
        return self

    def placed_sites(self, mission: hb.Mission) -> Sites:
        if path := self.path:
            return cached(
                lambda: read_sites(self, path, mission), [path], self, mission.area_m, mission.site.frame
            )
        rows = np.array([(*site, 1)[:3] for site in self.sites or _EXAMPLE])
        return place_points(
            self, rows[:, :2] * (1 if self.sites else mission.area_m), rows[:, 2], None, mission, "sites"
        )

    def landmarks(self, mission: hb.Mission) -> hb.Landmarks:
        return self.placed_sites(mission).landmarks

    def check(self, mission: hb.Mission) -> None:
        legs = round(mission.users.count * mission.steps * mission.step_s / self.work_s)
        hb.limits.enforce("the number of legs walked", legs, MOST_LEGS)
        self.placed_sites(mission)

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Tracks:
        sites, xy_m = self.placed_sites(mission), empty_tracks(mission, rngs)
        running = sites.weights.cumsum()
        for rng, tracks_m in zip(rngs, xy_m, strict=True):
            _work(
                rng,
                sites.triangles_m,
                running,
                self.teams,
                self.work_s,
                self.speed_mps,
                self.radius_m,
                mission.step_s,
                tracks_m,
            )
        for axis, side_m in enumerate(mission.area_m):
            xy_m[..., axis] = xy_m[..., axis].clip(0, side_m)
        return hb.Tracks(xy_m)


@hb.kernel
def _draw_site(rng: np.random.Generator, triangles_m: hb.Array, running: hb.Array) -> tuple[float, float]:
    """`running` is the running sum of the weights."""
    first, second, third = triangles_m[np.searchsorted(running, rng.random() * running[-1])]
    if first[0] == second[0] == third[0]:  # a point
        return first[0], first[1]
    a, b = rng.random(), rng.random()
    if a + b > 1:
        a, b = 1 - a, 1 - b
    place_m = first + a * (second - first) + b * (third - first)
    return place_m[0], place_m[1]


@hb.kernel
def _work(
    rng: np.random.Generator,
    triangles_m: hb.Array,
    running: hb.Array,
    teams: int,
    work_s: float,
    speed_mps: float,
    radius_m: float,
    step_s: float,
    tracks_m: hb.Array,
) -> None:
    users = tracks_m.shape[1]
    for team in range(min(teams, users)):
        x, y = _draw_site(rng, triangles_m, running)
        route = [(0.0, x, y), (rng.exponential(work_s), x, y)]
        while route[-1][0] < step_s * len(tracks_m):
            time_s, from_x, from_y = route[-1]
            x, y = _draw_site(rng, triangles_m, running)
            time_s += math.hypot(x - from_x, y - from_y) / speed_mps
            route.append((time_s, x, y))
            route.append((time_s + rng.exponential(work_s), x, y))
        centre = np.array(route)
        for n in range(team * users // min(teams, users), (team + 1) * users // min(teams, users)):
            sample(follow(rng, centre, radius_m, 0.0, 2 * speed_mps), step_s, tracks_m[:, n])
