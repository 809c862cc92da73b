"""The simulator's own rules, on placements that a controller imagines."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.simulation import kernels
from hoverbench.simulation.physics import Airwaves, Flight

_LINKS_AT_ONCE = 2**16  # stays in the processor's cache


@dataclass
class Forecast:
    """C candidate placements for each of B episodes."""

    served: Array  # (B, C)
    server: Array  # (B, C, N), -1 for none
    link: Array  # (B, C, N), the server, or else the drone with the best SINR
    sinr: Array  # (B, C, N), of that link, as a ratio


class WhatIf:
    """Uses the channel's mean loss, so it reveals nothing about an episode's random draws."""

    def __init__(self, mission: Mission) -> None:
        self._mission, self._flight = mission, Flight(mission)
        self._airwaves = Airwaves(mission, partial(mission.channel.gain, mission))

    def serve(
        self,
        drone_xy_m: Array,
        user_xy_m: Array,
        user_active: Array | None = None,
        on_air: Array | None = None,
    ) -> Forecast:
        """Drones (B, C, U, 2) over users (B, N, 2), with optional masks (B, N) and (B, U)."""
        (episodes, candidates, drones, _), users = drone_xy_m.shape, user_xy_m.shape[1]
        placements = np.ascontiguousarray(drone_xy_m, np.float64).reshape(episodes * candidates, drones, 2)
        given = (
            np.broadcast_to(np.asarray(user_xy_m, np.float32), (episodes, users, 2)),
            np.broadcast_to(
                np.asarray(True if user_active is None else user_active, bool), (episodes, users)
            ),
            np.broadcast_to(np.asarray(True if on_air is None else on_air, bool), (episodes, drones)),
        )
        served = np.empty(len(placements), np.int64)
        server, link, sinr = (np.empty((len(placements), users), kind) for kind in ("i4", "i4", "f4"))
        owner, size = np.arange(len(placements)) // candidates, max(1, _LINKS_AT_ONCE // (drones * users))
        for first in range(0, len(placements), size):
            part = slice(first, first + size)
            rows = (np.ascontiguousarray(array[owner[part]]) for array in given)
            service = self._airwaves.associate(placements[part], *rows)
            served[part], server[part] = service.load.sum(1), service.server
            link[part], sinr[part] = self._airwaves.quality(service)
        return Forecast(
            *(a.reshape(episodes, candidates, *a.shape[1:]) for a in (served, server, link, sinr))
        )

    def energy_kj(self, from_xy_m: Array, to_xy_m: Array) -> Array:
        """Each drone's cost of flying between positions (..., U, 2) and hovering for a step, (..., U)."""
        ends = (np.ascontiguousarray(end, np.float64) for end in np.broadcast_arrays(from_xy_m, to_xy_m))
        return self._flight.cost(*ends)[1]

    def reach(self, from_xy_m: Array, to_xy_m: Array) -> Array:
        """Where drones that head for `to_xy_m` are after one step, (..., U, 2)."""
        start, goal = np.broadcast_arrays(from_xy_m, to_xy_m)
        flat = [np.array(array, np.float64, order="C").reshape(1, -1, 2) for array in (start, goal - start)]
        everyone, mission = np.ones(flat[0].shape[:2], bool), self._mission
        arrived = kernels.fly(flat[0], flat[1], everyone, mission.drones.max_move_m, np.array(mission.area_m))
        return arrived.reshape(start.shape)
