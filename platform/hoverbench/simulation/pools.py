"""The base's airframes and batteries in one episode, and the record of their flights."""

import bisect
import math
from dataclasses import dataclass

import numpy as np

from hoverbench.scenario.schema import Base

_ROUNDING_S = 1e-6


@dataclass(slots=True)
class Sortie:
    station: int
    airframe: int
    battery: int
    launch_s: float  # before 0 for the drones that begin the mission
    landing_s: float = math.inf
    landing_share: float = math.nan  # of a full battery


class Pool:
    def __init__(self, size: int | None) -> None:
        self._size, self.used = size or math.inf, 0
        self._waiting: list[tuple[float, int]] = []  # from when each is free, and its number, in order

    def has(self, time_s: float) -> bool:
        return self.used < self._size or self._free_at(time_s) > 0

    def take(self, time_s: float) -> int:
        """The one that came free last, which keeps the others for a relief that had to leave earlier."""
        if free := self._free_at(time_s):
            return self._waiting.pop(free - 1)[1]
        self.used += 1
        return self.used - 1

    def give_back(self, number: int, free_s: float) -> None:
        bisect.insort(self._waiting, (free_s, number))

    def _free_at(self, time_s: float) -> int:
        return bisect.bisect(self._waiting, (time_s + _ROUNDING_S, 0))


class Depot:
    def __init__(self, base: Base) -> None:
        self._base, self.airframes, self.batteries = base, Pool(base.airframes), Pool(base.batteries)
        self.sorties: list[Sortie] = []
        self._on_station: dict[int, Sortie] = {}

    def launch(self, station: int, time_s: float) -> bool:
        """False if no airframe or no battery was free by then."""
        if not (self.airframes.has(time_s) and self.batteries.has(time_s)):
            return False
        self.sorties.append(Sortie(station, self.airframes.take(time_s), self.batteries.take(time_s), time_s))
        self._on_station[station] = self.sorties[-1]
        return True

    def land(self, station: int, time_s: float, share: float) -> None:
        sortie = self._on_station.pop(station)
        sortie.landing_s, sortie.landing_share = time_s, share
        self.airframes.give_back(sortie.airframe, time_s + self._base.turnaround_s)
        self.batteries.give_back(sortie.battery, time_s + self._base.recharge_s)

    def totals(self, end_s: float) -> dict[str, float]:
        """`chargers` is the most batteries that are on charge at once during the mission."""
        landings_s = np.sort([sortie.landing_s for sortie in self.sorties if sortie.landing_s < end_s])
        recharged = np.searchsorted(landings_s, landings_s - self._base.recharge_s + _ROUNDING_S, "right")
        return {
            "airframes": self.airframes.used,
            "batteries": self.batteries.used,
            "lowest_landing": min((sortie.landing_share for sortie in self.sorties), default=1.0),
            "chargers": float((np.arange(1, len(landings_s) + 1) - recharged).max(initial=0)),
        }
