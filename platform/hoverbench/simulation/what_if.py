"""The simulator's own stages, on placements that a controller imagines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from hoverbench.components.mission import Array, Links, Mission
from hoverbench.components.observation import Observation
from hoverbench.simulation.airspace import Airspace
from hoverbench.simulation.facts import Step
from hoverbench.simulation.flight import Flight
from hoverbench.simulation.history import History
from hoverbench.simulation.motion import Motion, Order, Pose
from hoverbench.simulation.offers import Spectrum
from hoverbench.simulation.radio import Radio, Service
from hoverbench.simulation.radio_kernels import best_links_if_moved
from hoverbench.simulation.reach import Reach
from hoverbench.simulation.reward import vetted_objective
from hoverbench.simulation.routes import Routes
from hoverbench.simulation.zones import Zones

_LINKS_AT_ONCE = 2**16  # stays in the processor's cache


@dataclass
class Forecast:
    """C candidate placements for each of B episodes."""

    served: Array  # (B, C)
    server: Array  # (B, C, N), -1 for none
    link: Array  # (B, C, N), the server, or else the station with the best SINR
    sinr: Array  # (B, C, N), of that link, as a ratio
    objective: Array | None = None  # (B, C), the team's, once `follow` has been called


@dataclass
class Reception:
    """Every link of one placement for each of B episodes. Powers are shares of `radio.tx_power_dbm`."""

    signal: Array  # (B, S, N)
    east: Array  # (B, S, N), the signal if the drone stood one nudge further east
    north: Array  # (B, S, N), and further north
    frequency: Array  # (S,)
    server: Array  # (B, N), as in `Forecast`
    link: Array
    sinr: Array


@dataclass
class _Present:
    step: int
    pose: Pose
    history: History


class WhatIf:
    """Uses each model's pure method, so it reveals nothing about an episode's random draws."""

    def __init__(self, mission: Mission, gain: Callable[[Links], Array] | None = None) -> None:
        """`gain` takes the place of the channel's mean gain, for example to approximate it quickly."""
        self._mission, self._motion, self._airspace = mission, Motion(mission), Airspace(mission)
        self._flight, self._reach = Flight(mission), Reach(mission) if mission.base else None
        self._radio = Radio(
            mission,
            gain or partial(mission.channel.gain, mission),
            partial(mission.association.assign, mission),
        )
        self._objective = vetted_objective(mission.objective, partial(mission.objective.value, mission))
        self._present: _Present | None = None

    def follow(self, obs: Observation) -> None:
        """Call it with every global observation, to keep the running totals and forecast the objective."""
        if self._present is None:
            history, duration_s = self._blank(obs.server.shape), 0.0
        else:
            history, duration_s = self._present.history, self._mission.step_s
        service = SimpleNamespace(
            server=obs.server.copy(), active=obs.user_active, rate_mbps=obs.rate_mbps.copy()
        )
        pose = Pose.of(self._mission, obs.drone_xy_m.copy(), obs.altitude_m, obs.tx_power_dbm)
        self._present = _Present(obs.step, pose, history.after(service, duration_s))

    def serve(
        self,
        drone_xy_m: Array,
        user_xy_m: Array,
        user_active: Array | None = None,
        on_air: Array | None = None,
        altitude_m: Array | None = None,
        tx_power_dbm: Array | None = None,
        held_steps: float = 1,
    ) -> Forecast:
        """Drones (B, C, U, 2) over users (B, N, 2), with masks (B, N) and (B, U) and targets (B, C, U).

        The objective's running totals are those after holding the placement for `held_steps`.
        """
        (episodes, candidates, drones, _), users = drone_xy_m.shape, user_xy_m.shape[1]
        user_xy_m = np.broadcast_to(np.asarray(user_xy_m, np.float32), (episodes, users, 2))
        active = np.broadcast_to(
            np.asarray(True if user_active is None else user_active, bool), (episodes, users)
        )
        on_air = np.broadcast_to(np.asarray(True if on_air is None else on_air, bool), (episodes, drones))
        present, count = self._present, episodes * candidates
        if present and altitude_m is None and present.pose.altitude_m is not None:
            altitude_m = present.pose.altitude_m[:, None]
        if present and tx_power_dbm is None and present.pose.tx_power_dbm is not None:
            tx_power_dbm = present.pose.tx_power_dbm[:, None]
        poses = self._fleets(drone_xy_m, altitude_m, tx_power_dbm)
        history = present.history if present else self._blank((episodes, users))
        found = Forecast(
            np.empty(count, np.int64),
            np.empty((count, users), np.int32),
            np.empty((count, users), np.int32),
            np.empty((count, users), np.float32),
            np.empty(count) if present else None,
        )
        size = max(1, _LINKS_AT_ONCE // (drones * users))
        for first in range(0, count, size):
            part, owner = slice(first, first + size), np.arange(first, min(first + size, count)) // candidates
            pose, past, flying = poses.rows(part), history.rows(owner), _rows(on_air, owner)
            service = self._radio.serve(pose, _rows(user_xy_m, owner), _rows(active, owner), flying, past)
            found.served[part], found.server[part] = service.admission.served, service.server
            found.link[part], found.sinr[part] = service.best_links
            if present and found.objective is not None:
                before = _Present(present.step, present.pose.rows(owner), past)
                found.objective[part] = self._worth(before, pose, flying, service, held_steps)
        return Forecast(
            **{
                name: a.reshape(episodes, candidates, *a.shape[1:])
                for name, a in vars(found).items()
                if a is not None
            }
        )

    def serve_if_moved(
        self, placement: Array, offers: Array, movers: Array, user_xy_m: Array, on_air: Array
    ) -> Iterator[tuple[slice, Array, Array]]:
        """A quick screen of moving one drone at a time, which changes one row of the gains.

        `placement` (B, U, D) and `offers` (B, K, U, D) hold x, y and then `mission.controls`. For a few
        episodes at a time, it gives each user's best station and SINR, (b, K, movers, N), with no admission
        or backhaul.
        """
        spectrum, tried = Spectrum(self._mission), offers[:, :, movers]
        (episodes, tries, count, _), users = tried.shape, user_xy_m.shape[1]
        # The offers follow the fleet as further drones, so that one call of the channel serves all.
        fleets = np.concatenate([placement, tried.reshape(episodes, tries * count, -1)], axis=1)
        targets = {name: fleets[..., column] for column, name in enumerate(self._mission.controls, 2)}
        poses = self._fleets(fleets[..., :2], **targets)
        drones = placement.shape[1]
        size = max(1, _LINKS_AT_ONCE // (fleets.shape[1] * users))
        flying = np.hstack([on_air, np.ones((episodes, len(self._mission.site.towers)), bool)])
        stations = np.r_[:drones, fleets.shape[1] : fleets.shape[1] + len(self._mission.site.towers)]
        for first in range(0, episodes, size):
            part = slice(first, first + size)
            _, _, signal, _ = self._radio.propagate(poses.rows(part), user_xy_m[part], on_air[part])
            rows = np.ascontiguousarray(signal[:, drones : fleets.shape[1]]).reshape(-1, tries, count, users)
            link, sinr = best_links_if_moved(
                signal.take(stations, 1), rows, movers, flying[part], spectrum.frequency, spectrum.noise
            )
            yield part, link, sinr

    def reception(
        self, drone_xy_m: Array, user_xy_m: Array, user_active: Array, on_air: Array, nudge_m: float
    ) -> Reception:
        """Drones (B, U, 2) at their starting altitude and power, with what gives the channel's slopes."""
        pose, user_xy_m = self._fleets(drone_xy_m), np.ascontiguousarray(user_xy_m, np.float32)
        active, on_air = np.ascontiguousarray(user_active, bool), np.ascontiguousarray(on_air, bool)
        service = self._radio.serve(pose, user_xy_m, active, on_air, self._blank(user_xy_m.shape[:2]))
        (_, _, east, _), (_, _, north, _) = (
            self._radio.propagate(replace(pose, xy_m=pose.xy_m + shift_m), user_xy_m, on_air)
            for shift_m in nudge_m * np.eye(2)
        )
        link, sinr = service.best_links
        return Reception(
            service.offers.signal, east, north, service.offers.frequency, service.server, link, sinr
        )

    def energy_kj(
        self,
        from_xy_m: Array,
        to_xy_m: Array,
        from_altitude_m: Array | None = None,
        to_altitude_m: Array | None = None,
        held_steps: float = 1,
    ) -> Array:
        """Each drone's cost of flying between positions (..., U, 2) and hovering for a step, (..., U).

        That is spread over `held_steps`. With a base, a step's share of the relief flights comes on top.
        """
        from_xy_m, to_xy_m = np.broadcast_arrays(from_xy_m, to_xy_m)
        before = self._fleets(from_xy_m, from_altitude_m)
        after = self._fleets(to_xy_m, from_altitude_m if to_altitude_m is None else to_altitude_m)
        cost_kj = self._flight.cost(before, after)[1] / held_steps
        return (cost_kj + self._reach.upkeep_kj(after) if self._reach else cost_kj).reshape(
            to_xy_m.shape[:-1]
        )

    def reach(self, from_xy_m: Array, to_xy_m: Array, on_air: Array | None = None) -> Array:
        """Where fleets that head for `to_xy_m` are after one step, (..., U, 2), airspace included."""
        from_xy_m, to_xy_m = np.broadcast_arrays(from_xy_m, to_xy_m)
        before = self._fleets(from_xy_m)
        flying = np.full(to_xy_m.shape[:-1], True if on_air is None else on_air).reshape(
            before.xy_m.shape[:2]
        )
        ordered = self._motion.follow(before, (to_xy_m - from_xy_m).reshape(before.xy_m.shape), flying)
        return self._airspace.clear(before, ordered.pose).xy_m.reshape(to_xy_m.shape)

    def climb(self, from_altitude_m: Array, to_altitude_m: Array) -> Array:
        """The heights after one step towards these."""
        start_m = self._mission.drones.altitude_m
        low_m, high_m = self._mission.drones.altitude_range_m or (start_m, start_m)
        return self._motion.climb(from_altitude_m, np.clip(to_altitude_m, low_m, high_m))

    def allowed(self, from_xy_m: Array, to_xy_m: Array) -> Array:
        """`to_xy_m`, held inside the area. A point in a no-fly zone moves to where a flight to it stops."""
        inside_m: Array = to_xy_m.clip(0, self._mission.area_m)
        if not self._mission.site.no_fly:
            return inside_m
        zones = Zones.of(self._mission.site.no_fly)
        forbidden = zones.contain(inside_m)
        inside_m[forbidden] = zones.stop(
            np.broadcast_to(from_xy_m, inside_m.shape)[forbidden], inside_m[forbidden]
        )
        return inside_m

    def route(self, from_xy_m: Array, to_xy_m: Array) -> tuple[Array, Array]:
        """The shortest ways round no-fly zones: where to head first (..., 2), and their lengths (...)."""
        from_xy_m, to_xy_m = np.broadcast_arrays(from_xy_m, to_xy_m)
        if self._mission.site.no_fly:
            return Routes.of(self._mission.site.no_fly, self._mission.area_m).first_leg(from_xy_m, to_xy_m)
        offsets_m = to_xy_m - from_xy_m
        return to_xy_m, np.sqrt(offsets_m[..., 0] ** 2 + offsets_m[..., 1] ** 2)

    def _blank(self, shape: tuple[int, int]) -> History:
        return History.blank([*self._mission.association.history, *self._mission.objective.history], shape)

    def _fleets(
        self, xy_m: Array, altitude_m: Array | None = None, tx_power_dbm: Array | None = None
    ) -> Pose:
        """Placements of any leading shape as one batch."""
        pose = Pose.of(self._mission, xy_m, altitude_m, tx_power_dbm)
        drones = xy_m.shape[-2] if xy_m.ndim > 1 else 1
        return Pose(
            np.array(xy_m, np.float64, order="C").reshape(-1, drones, 2),
            None if pose.altitude_m is None else pose.altitude_m.reshape(-1, drones),
            None if pose.tx_power_dbm is None else pose.tx_power_dbm.reshape(-1, drones),
        )

    def _worth(self, before: _Present, pose: Pose, on_air: Array, service: Service, steps: float) -> Array:
        flown_m, energy_kj = self._flight.cost(before.pose, pose)
        mission = self._mission
        facts = Step(
            before.step,
            on_air,
            flown_m * on_air,
            energy_kj * on_air,
            mission,
            before.pose,
            Order(pose.xy_m - before.pose.xy_m, pose),
            pose,
            service,
            before.history,
            steps * mission.step_s,
        )
        value = self._objective(facts)
        return value.sum(1) if value.ndim == 2 else value


def _rows(array: Array, index: Array) -> Array:
    return np.ascontiguousarray(array[index])
