import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

import hoverbench as hb
from hoverbench_plugins.datafiles.geography import Placed, require_inside
from hoverbench_plugins.datafiles.sites import Sites, read_sites
from hoverbench_plugins.datafiles.text import cached
from hoverbench_plugins.mobility.waypoints import MOST_LEGS, empty_tracks, follow, sample

_EXAMPLE = (
    (0.2, 0.25, 3),
    (0.5, 0.5, 5),
    (0.8, 0.3, 2),
    (0.3, 0.8, 2),
    (0.75, 0.75, 3),
)  # shares of the area


class Hotspots(Placed):
    """Teams work at a site, then walk to another, chosen in proportion to its weight.

    Without `sites` or `path`, it uses five example sites scaled to the area.
    """

    name = "hotspots"

    sites: tuple[Annotated[tuple[float, ...], Field(min_length=2, max_length=3)], ...] | None = Field(
        None, min_length=1
    )
    """Rows of [x, y] or [x, y, weight]. With `units: degrees`, x is the longitude."""
    path: hb.File | None = None
    """A GeoJSON or CSV file of sites."""
    weight: str | None = None
    """The property or column that weighs the sites. By default `weight`, or else all are equal."""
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
        if self.weight and not self.path:
            raise ValueError("weight names a property of the file in path; inline sites are [x, y, weight]")
        if any(site[2] < 0 for site in self.sites or () if len(site) == 3):
            raise ValueError("a site's weight is negative")
        return self

    def _read(self, mission: hb.Mission) -> Sites:
        if self.path:
            return cached(read_sites, self, (self.path,), self.path, self.weight)
        rows = np.array([(*site, 1)[:3] for site in self.sites or _EXAMPLE])
        return rows[:, :2] * (1 if self.sites else mission.area_m), rows[:, 2], None

    def placed_sites(self, mission: hb.Mission) -> tuple[hb.Array, hb.Array]:
        """Positions in metres and weights, of the sites that have any weight."""
        points, weights, degrees = self._read(mission)
        source = str(self.path or "sites")
        if not weights.any():
            raise hb.InputError(f"{source}: every weight is zero")
        xy_m = self.place(points, degrees, mission.area_m, source, weights > 0)[weights > 0]
        require_inside(xy_m, 1.0, mission.area_m, source)
        return xy_m, weights[weights > 0]

    def check(self, mission: hb.Mission) -> None:
        legs = round(mission.users.count * mission.steps * mission.step_s / self.work_s)
        hb.limits.enforce("the number of legs walked", legs, MOST_LEGS)
        self.placed_sites(mission)

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Tracks:
        (sites_m, weights), xy_m = self.placed_sites(mission), empty_tracks(mission, rngs)
        sites = np.column_stack([sites_m, weights.cumsum()])
        for rng, tracks_m in zip(rngs, xy_m, strict=True):
            _work(
                rng, sites, self.teams, self.work_s, self.speed_mps, self.radius_m, mission.step_s, tracks_m
            )
        for axis, side_m in enumerate(mission.area_m):
            xy_m[..., axis] = xy_m[..., axis].clip(0, side_m)
        return hb.Tracks(xy_m)


@hb.kernel
def _work(
    rng: np.random.Generator,
    sites: hb.Array,
    teams: int,
    work_s: float,
    speed_mps: float,
    radius_m: float,
    step_s: float,
    tracks_m: hb.Array,
) -> None:
    """`sites` has rows of x, y and the running sum of the weights."""
    users, running = tracks_m.shape[1], sites[:, 2].copy()
    for team in range(min(teams, users)):
        x, y, _ = sites[np.searchsorted(running, rng.random() * running[-1])]
        route = [(0.0, x, y), (rng.exponential(work_s), x, y)]
        while route[-1][0] < step_s * len(tracks_m):
            time_s, from_x, from_y = route[-1]
            x, y, _ = sites[np.searchsorted(running, rng.random() * running[-1])]
            time_s += math.hypot(x - from_x, y - from_y) / speed_mps
            route.append((time_s, x, y))
            route.append((time_s + rng.exponential(work_s), x, y))
        centre = np.array(route)
        for n in range(team * users // min(teams, users), (team + 1) * users // min(teams, users)):
            sample(follow(rng, centre, radius_m, 0.0, 2 * speed_mps), step_s, tracks_m[:, n])
