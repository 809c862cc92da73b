"""The flights between the base and a station, and how far from the base a drone can work."""

from dataclasses import dataclass, replace

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.simulation.flight import Flight
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.routes import Routes

ROUNDING_KJ = 1e-9
_HALVINGS = 14  # which finds the end of a 300 m move to 2 cm


@dataclass
class Trip:
    """Out to each drone's pose and back, each (B, U). The way out includes the climb."""

    out_kj: Array
    home_kj: Array
    out_s: Array
    home_s: Array


class Reach:
    def __init__(self, mission: Mission) -> None:
        self._mission, self.flight, fleet = mission, Flight(mission), mission.drones
        self.usable_kj = fleet.battery_wh * 3.6 * (1 - fleet.reserve)
        self._routes = Routes.of(mission.site.no_fly, mission.area_m) if mission.site.no_fly else None

    def trip(self, pose: Pose) -> Trip:
        """Along the shortest way round the no-fly zones, leg by leg in the wind."""
        base_m, at_m = np.full(pose.xy_m.shape, self._mission.base_xy_m), np.ascontiguousarray(pose.xy_m)
        out_kj = self.flight.takeoff_kj(pose)
        home_kj = np.zeros(at_m.shape[:2])
        way_m = np.zeros(at_m.shape[:2])
        while True:
            via_m, rest_m = self._routes.first_leg(at_m, base_m) if self._routes else (base_m, np.zeros(()))
            leg_m, leg_kj = self.flight.travel(at_m, via_m, pose.altitude_m)
            way_m, home_kj = way_m + leg_m, np.where(rest_m < np.inf, home_kj + leg_kj, np.inf)
            out_kj, at_m = out_kj + self.flight.travel(via_m, at_m, pose.altitude_m)[1], via_m
            if at_m is base_m or (at_m == base_m).all():
                break
        fleet = self._mission.drones
        home_s = way_m / fleet.speed_mps
        return Trip(out_kj, home_kj, home_s + pose.altitudes_m(self._mission) / fleet.climb_mps, home_s)

    def can_hold(self, pose: Pose) -> Array:
        """Whether a fresh drone could come out, stay for one step, and get home."""
        trip = self.trip(pose)
        fits: Array = (
            trip.out_kj + self.flight.hovering_kj(pose) + trip.home_kj <= self.usable_kj + ROUNDING_KJ
        )
        return fits

    def can_make(self, before: Pose, after: Pose) -> Array:
        """Whether a fresh relief could make the move and get home, and the next could hold its station."""
        there = self.trip(after)
        moving_kj = self.trip(before).out_kj + self.flight.cost(before, after)[1]
        holding_kj = there.out_kj + self.flight.hovering_kj(after)
        fits: Array = np.maximum(moving_kj, holding_kj) + there.home_kj <= self.usable_kj + ROUNDING_KJ
        return fits

    def shorten(self, before: Pose, ordered: Pose) -> Pose:
        too_far = ~self.can_make(before, ordered)
        if not too_far.any():
            return ordered
        start, end = (pose.rows(too_far).rows(np.newaxis) for pose in (before, ordered))
        low, high = np.zeros(end.xy_m.shape[:2]), np.ones(end.xy_m.shape[:2])
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            fits = self.can_make(start, _between(start, end, middle))
            low, high = np.where(fits, middle, low), np.where(fits, high, middle)
        shares = np.ones(too_far.shape)
        shares[too_far] = low[0]
        return _between(before, ordered, shares)

    def upkeep_kj(self, pose: Pose) -> Array:
        """A step's share of the relief flights to a station. It soars towards the limit of reach."""
        trip, hover_kj = self.trip(pose), self.flight.hovering_kj(pose)
        flights_kj = np.minimum(trip.out_kj + trip.home_kj, 100 * self.usable_kj)
        upkeep_kj: Array = (
            flights_kj * hover_kj / np.maximum(self.usable_kj - flights_kj, hover_kj / 10 + ROUNDING_KJ)
        )
        return upkeep_kj


def _between(before: Pose, after: Pose, shares: Array) -> Pose:
    def part(start: Array, end: Array, share: Array) -> Array:
        return np.where(share == 1, end, start + share * (end - start))

    found = replace(after, xy_m=part(before.xy_m, after.xy_m, shares[..., None]))
    if before.altitude_m is not None and after.altitude_m is not None:
        found.altitude_m = part(before.altitude_m, after.altitude_m, shares)
    return found
