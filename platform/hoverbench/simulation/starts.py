"""Where the drones begin: at the base or at given or random places, clear of zones and of each other."""

import numpy as np

from hoverbench.components.mission import Array, Mission, Rngs
from hoverbench.scenario.parameters import BadKeyError
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.reach import Reach
from hoverbench.simulation.zones import Zones

_TRIES, _ROUNDS = 256, 200
Start = tuple[tuple[float, float], ...] | None


def draw_starts(mission: Mission, start: Start, rngs: Rngs) -> Array:
    """(B, U, 2)."""
    if start is not None:
        return np.tile(start, (len(rngs), 1, 1))
    if mission.base:
        return np.tile(_launch_pads(mission), (len(rngs), 1, 1))
    starts_m: Array = np.array([rng.random((mission.drones.count, 2)) for rng in rngs]) * mission.area_m
    if mission.site.no_fly or mission.drones.separation_m:
        for rng, fleet_m in zip(rngs, starts_m, strict=True):
            _redraw_forbidden(mission, fleet_m, rng)
    return starts_m


def _launch_pads(mission: Mission) -> Array:
    """The base itself, or the nearest points of a grid about it if drones must keep apart."""
    count, spacing_m = mission.drones.count, (mission.drones.separation_m or 0) * (1 + 1e-6)
    steps = np.arange(-min(count, 100), min(count, 100) + 1)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) if spacing_m else np.zeros((count, 2))
    pads_m = mission.base_xy_m + spacing_m * grid[np.square(grid).sum(1).argsort(kind="stable")]
    pads_m = pads_m[((pads_m >= 0) & (pads_m <= mission.area_m)).all(1) & ~_in_zone(mission, pads_m)]
    if len(pads_m) < count:
        raise BadKeyError(
            "drones.separation_m", "leaves no room for the drones around the base; give drones.start"
        )
    return np.asarray(pads_m[:count])


def require_flyable(mission: Mission, start: Start) -> None:
    """With a base, a fresh drone must be able to reach its start, stay for a step, and come home."""
    if not mission.base:
        return
    reach = Reach(mission)
    if not reach.can_hold(Pose.of(mission, mission.base_xy_m.reshape(1, 1, 2))).all():
        raise BadKeyError(
            "drones.battery_wh",
            "less the reserve, it cannot lift a drone to drones.altitude_m, hold it there for one step, "
            "and land",
        )
    fleet_m = draw_starts(mission, start, [np.random.default_rng(0)])
    for x_m, y_m in fleet_m[~reach.can_hold(Pose.of(mission, fleet_m))]:
        raise BadKeyError(
            "drones.start",
            f"a drone cannot fly from the base to [{x_m:g}, {y_m:g}], stay for a step and return",
        )


def require_possible_starts(mission: Mission, start: Start) -> None:
    if not (mission.site.no_fly or mission.drones.separation_m):
        return
    fleet_m = draw_starts(mission, start, [np.random.default_rng(0)])[0]
    for u, (x_m, y_m) in enumerate(fleet_m):
        if _in_zone(mission, fleet_m[u : u + 1]).any():
            raise BadKeyError("drones.start", f"[{x_m:g}, {y_m:g}] is inside a zone of site.no_fly")
        if _crowded(mission, fleet_m[u : u + 1], fleet_m[:u]).any():
            raise BadKeyError(
                "drones.start", f"[{x_m:g}, {y_m:g}] is within drones.separation_m of another start"
            )


def _redraw_forbidden(mission: Mission, fleet_m: Array, rng: np.random.Generator) -> None:
    for u in range(len(fleet_m)):
        tries_m = fleet_m[u : u + 1]
        for _ in range(_ROUNDS):
            allowed_m = tries_m[~(_in_zone(mission, tries_m) | _crowded(mission, tries_m, fleet_m[:u]))]
            if len(allowed_m):
                fleet_m[u] = allowed_m[0]
                break
            tries_m = rng.random((_TRIES, 2)) * mission.area_m
        else:
            key = "drones.separation_m" if u and mission.drones.separation_m else "site.no_fly"
            raise BadKeyError(key, f"leaves no room for a random start of drone {u}; give drones.start")


def _in_zone(mission: Mission, xy_m: Array) -> Array:
    return Zones.of(mission.site.no_fly).contain(xy_m) if mission.site.no_fly else np.zeros(len(xy_m), bool)


def _crowded(mission: Mission, xy_m: Array, others_m: Array) -> Array:
    gaps_m = np.sqrt(np.square(xy_m[:, None] - others_m).sum(2))
    return np.asarray((gaps_m < (mission.drones.separation_m or 0)).any(1))
