"""Where the drones begin: at given or random places, outside no-fly zones and apart from each other."""

import numpy as np

from hoverbench.components.mission import Array, Mission, Rngs
from hoverbench.scenario.parameters import BadKeyError
from hoverbench.simulation.zones import Zones

_TRIES, _ROUNDS = 256, 200
Start = tuple[tuple[float, float], ...] | None


def draw_starts(mission: Mission, start: Start, rngs: Rngs) -> Array:
    """(B, U, 2)."""
    if start is not None:
        return np.tile(start, (len(rngs), 1, 1))
    starts_m: Array = np.array([rng.random((mission.drones.count, 2)) for rng in rngs]) * mission.area_m
    if mission.site.no_fly or mission.drones.separation_m:
        for rng, fleet_m in zip(rngs, starts_m, strict=True):
            _redraw_forbidden(mission, fleet_m, rng)
    return starts_m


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
