"""B episodes of one world, stepped together. docs/model.md states the rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hoverbench.components.mission import Array, Tracks
from hoverbench.components.observation import Level, Observation
from hoverbench.errors import ContractError
from hoverbench.simulation import kernels
from hoverbench.simulation.conditions import draw_demand, draw_working, whole_steps
from hoverbench.simulation.physics import Airwaves, Flight, checked
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.world import World


@dataclass
class Outcome:
    """One step of each episode."""

    reward: Array  # (B,)
    served: Array  # (B,)
    energy_kj: Array  # (B,)
    swaps: Array  # (B,)
    flown_m: Array  # (B, U)


class Simulator:
    def __init__(self, world: World, episodes: Episodes) -> None:
        scenario, mission = world.scenario, world.mission
        self.mission, self.step_count = mission, 0
        fleet, seed, shape = scenario.drones, scenario.evaluation.seed, (len(episodes), mission.drones.count)
        self._tracks_xy_m, self._tracks_active = _draw_users(world, episodes)
        faults = episodes.rngs(seed, "faults")
        self._working = draw_working(fleet.failures, mission, faults) if fleet.failures else None
        self.airwaves = Airwaves(mission, world.channel.start(mission, episodes.rngs(seed, "channel")))
        self._flight, self._area_m = Flight(mission), np.array(mission.area_m)
        if fleet.start is None:
            starts = np.array([rng.random((fleet.count, 2)) for rng in episodes.rngs(seed, "starts")])
            self.drone_xy_m: Array = starts * self._area_m
        else:
            self.drone_xy_m = np.tile(fleet.start, (len(episodes), 1, 1))
        self._full_kj = fleet.battery_wh * 3.6
        self._batteries = (
            self._full_kj,
            self._full_kj * fleet.reserve,
            whole_steps(fleet.swap_s, mission.step_s),
        )
        self._charge_kj: Array = np.full(shape, self._full_kj)
        self._grounded, self._swap_wait = np.ones(shape, bool), np.zeros(shape, np.int64)
        self._update_on_air()
        self._serve()

    @property
    def done(self) -> bool:
        return self.step_count == self.mission.steps

    @property
    def battery(self) -> Array:
        return self._charge_kj / self._full_kj

    def demand(self) -> Array:
        """How many users are active in each step, (B, steps)."""
        counts: Array = self._tracks_active[:, 1:].sum(2)
        return counts

    def step(self, moves_m: Any) -> Outcome:
        if self.done:
            raise ContractError("the mission has ended; start a new one")
        before_m, max_move_m = self.drone_xy_m, self.mission.drones.max_move_m
        try:
            self.drone_xy_m = kernels.fly(
                before_m, self._as_moves(moves_m), self.on_air, max_move_m, self._area_m
            )
        except FloatingPointError:
            raise ContractError(f"a move is NaN or infinite at step {self.step_count}") from None
        self.step_count += 1
        self._serve()
        flown_m, spent_kj = self._flight.cost(before_m, self.drone_xy_m)
        state = (self._charge_kj, self._grounded, self._swap_wait, self.on_air)
        energy_kj, swaps = kernels.drain(spent_kj, *state, self._flight.climb_kj, *self._batteries)
        self._update_on_air()
        served = np.add.reduce(self.service.load, 1)
        return Outcome(served - self.mission.energy_weight * energy_kj, served, energy_kj, swaps, flown_m)

    def observe(self, level: Level) -> Observation:
        fleet, server = self.mission.drones, self.service.server
        xy_m, mask, coverage = kernels.list_served(
            server, self.active, self.user_xy_m, fleet.count, fleet.capacity
        )
        seen = Observation(
            self.step_count, self.drone_xy_m.copy(), xy_m, mask, self.battery, self.on_air.copy(), coverage
        )
        if level != "local":
            seen.user_xy_m, seen.user_active, seen.server = (
                self.user_xy_m.copy(),
                self.active.copy(),
                server.copy(),
            )
        if level == "oracle":
            seen.future_xy_m, seen.future_active = (whole[:, self.step_count + 1 :] for whole in self._future)
        return seen

    @cached_property
    def _future(self) -> tuple[Array, Array]:
        """Copied once, not at every step."""
        return self._tracks_xy_m.copy(), self._tracks_active.copy()

    def _as_moves(self, moves_m: Any) -> Array:
        try:
            moves = np.ascontiguousarray(
                np.asarray(moves_m).astype(np.float64, casting="same_kind", copy=False)
            )
        except (TypeError, ValueError, RuntimeError) as error:
            raise ContractError(f"moves must be an array of numbers, not {moves_m!r:.30} ({error})") from None
        if moves.shape != self.drone_xy_m.shape:
            raise ContractError(
                f"moves must have the shape {self.drone_xy_m.shape} (episodes, drones, xy), not {moves.shape}"
            )
        return moves

    def _update_on_air(self) -> None:
        self.on_air: Array = self._swap_wait == 0
        if self._working is not None:
            self.on_air &= self._working[:, self.step_count]

    def _serve(self) -> None:
        self.user_xy_m = np.ascontiguousarray(self._tracks_xy_m[:, self.step_count])
        self.active = np.ascontiguousarray(self._tracks_active[:, self.step_count])
        self.service = self.airwaves.associate(self.drone_xy_m, self.user_xy_m, self.active, self.on_air)


def _draw_users(world: World, episodes: Episodes) -> tuple[Array, Array]:
    mission, model, seed = world.mission, world.mobility, world.scenario.evaluation.seed
    shape = (len(episodes), mission.steps + 1, mission.users.count)
    tracks = model.start(mission, episodes.rngs(seed, "users"))
    if not isinstance(tracks, Tracks):
        raise ContractError(f"mobility '{model.name}' must return hb.Tracks, not a {type(tracks).__name__}")
    xy_m = checked(tracks.xy_m, (*shape, 2), np.float32, model, "positions (episodes, steps + 1, users, xy)")
    if not (xy_m.min() > -1e15 and xy_m.max() < 1e15):
        raise ContractError(f"mobility '{model.name}' gave a NaN or infinite position")
    active = np.ones(shape, bool)
    if tracks.active is not None:
        active &= checked(tracks.active, shape, bool, model, "an active mask (episodes, steps + 1, users)")
    if demand := world.scenario.users.demand:
        active &= draw_demand(demand, mission, episodes.rngs(seed, "demand"))
    return xy_m, active
