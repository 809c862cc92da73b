"""B episodes of one world, stepped together through the stages. docs/model.md states the rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.components.observation import Observation
from hoverbench.errors import ContractError
from hoverbench.scenario.levels import Level, visible_fields
from hoverbench.simulation.airspace import Airspace
from hoverbench.simulation.batteries import Batteries
from hoverbench.simulation.conditions import draw_users, draw_working
from hoverbench.simulation.facts import Step
from hoverbench.simulation.history import History
from hoverbench.simulation.motion import Motion, Pose
from hoverbench.simulation.observing import Scene
from hoverbench.simulation.radio import Radio, Service
from hoverbench.simulation.relief import Relief
from hoverbench.simulation.reward import vetted_objective
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.starts import draw_starts
from hoverbench.simulation.world import World


@dataclass(slots=True)
class Outcome:
    """One step of each episode."""

    reward: Array  # (B,)
    drone_reward: Array | None  # (B, U), if the objective gives each drone its own value
    objective: Array  # (B,)
    served: Array  # (B,)
    energy_kj: Array  # (B,)
    swaps: Array  # (B,)
    flown_m: Array  # (B, U)
    facts: Step


class Simulator:
    on_air: Array  # (B, U), in the coming step
    service: Service

    def __init__(self, world: World, episodes: Episodes) -> None:
        self.world, self.episodes, self.mission, self.step_count = world, episodes, world.mission, 0
        mission, fleet, seed = world.mission, world.scenario.drones, world.scenario.evaluation.seed
        self._tracks_xy_m, self._tracks_active = draw_users(world, episodes)
        self._copied_tracks: tuple[Array, Array] | None = None
        self._working = (
            draw_working(fleet.failures, mission, episodes.rngs(seed, "faults")) if fleet.failures else None
        )
        self.pose = Pose.of(mission, draw_starts(mission, fleet.start, episodes.rngs(seed, "starts")))
        self._motion, self._airspace = Motion(mission), Airspace(mission)
        self.relief = Relief(mission, mission.base, self.pose) if mission.base else None
        self._batteries = self.relief or Batteries(mission, self.pose)
        self._radio = Radio(
            mission,
            world.channel.start(mission, episodes.rngs(seed, "channel")),
            world.association.start(mission, episodes.rngs(seed, "association")),
        )
        self._objective = vetted_objective(
            world.objective, world.objective.start(mission, episodes.rngs(seed, "objective"))
        )
        self._history = History.blank(world.history, (len(episodes), mission.users.count))
        self._visible: dict[Level, list[str]] = {}
        self._update_on_air()
        self._serve()
        self._history = self._history.after(self.service, 0.0)

    @property
    def done(self) -> bool:
        return self.step_count == self.mission.steps

    @property
    def battery(self) -> Array:
        return self._batteries.level

    @property
    def drone_xy_m(self) -> Array:
        return self.pose.xy_m

    def demand(self) -> Array:
        """How many users are active in each step, (B, steps)."""
        counts: Array = self._tracks_active[:, 1:].sum(2)
        return counts

    def step(self, action: Any) -> Outcome:
        """`action` is moves in metres, (B, U, 2), or an `hb.Action`."""
        mission, index, before, on_air = self.mission, self.step_count, self.pose, self.on_air
        if index == mission.steps:
            raise ContractError("the mission has ended; start a new one")
        try:
            ordered = self._motion.follow(before, action, on_air)
        except FloatingPointError:
            raise ContractError(f"a move is NaN or infinite at step {index}") from None
        self.pose, self.step_count = self._airspace.clear(before, ordered.pose), index + 1
        # A station that gets no relief loses its move, which may in turn cancel those of others.
        while self.relief and ((manned := self.relief.relieve(before, self.pose)) != on_air).any():
            self.on_air = on_air = manned
            ordered = self._motion.follow(before, action, on_air)
            self.pose = self._airspace.clear(before, ordered.pose)
        flown_m, drone_kj, energy_kj, swaps = self._batteries.drain(before, self.pose, on_air)
        self._serve()
        facts = Step(
            index,
            on_air,
            flown_m,
            drone_kj,
            mission,
            before,
            ordered,
            self.pose,
            self.service,
            self._history,
            mission.step_s,
        )
        objective, drone_reward = self._objective(facts), None
        if objective.ndim == 2:
            objective, drone_reward = objective.sum(1), mission.reward(objective, drone_kj)
        self._history = self._history.after(self.service, mission.step_s)
        self._update_on_air()
        reward, served = mission.reward(objective, energy_kj), self.service.admission.served
        return Outcome(reward, drone_reward, objective, served, energy_kj, swaps, flown_m, facts)

    def observe(self, level: Level) -> Observation:
        if level not in self._visible:
            self._visible[level] = visible_fields(level, self.mission.drones.sensing_m)
        scene = Scene(self.mission, self.step_count, self.pose, self.service, self.on_air, self._future)
        return scene.observe(self._visible[level], self._batteries.level)

    def _future(self) -> tuple[Array, Array]:
        """Copied once, not at every step."""
        self._copied_tracks = self._copied_tracks or (self._tracks_xy_m.copy(), self._tracks_active.copy())
        return self._copied_tracks

    def _update_on_air(self) -> None:
        working = None if self._working is None else self._working[:, self.step_count]
        self.on_air = self._batteries.available(working)

    def _serve(self) -> None:
        self.user_xy_m = np.ascontiguousarray(self._tracks_xy_m[:, self.step_count])
        self.active = np.ascontiguousarray(self._tracks_active[:, self.step_count])
        self.service = self._radio.serve(self.pose, self.user_xy_m, self.active, self.on_air, self._history)
