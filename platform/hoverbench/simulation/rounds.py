"""What every environment is made of: a batch of worlds that plays one round of episodes after another."""

import secrets
from collections.abc import Callable
from functools import cached_property
from typing import Any, get_args

import numpy as np
from gymnasium.spaces import Box, Discrete

from hoverbench import limits
from hoverbench.components.kinds import Controller
from hoverbench.components.mission import Array
from hoverbench.components.registry import Registry
from hoverbench.errors import ContractError, InputError, suggest
from hoverbench.scenario.levels import LEVELS, Level
from hoverbench.scenario.options import parse_controller
from hoverbench.scenario.sourced import SourcedValues
from hoverbench.simulation.agents import Agents, Moves
from hoverbench.simulation.flat import Encoder, action_size, flat_state
from hoverbench.simulation.frames import Backdrop, take_frame
from hoverbench.simulation.picture import draw_frame
from hoverbench.simulation.seeding import Episodes, Split
from hoverbench.simulation.simulator import Outcome, Simulator
from hoverbench.simulation.world import World, require_suitable


class Rounds:
    """Arrays have a row for each drone, world by world. In round r, world w plays episode r x worlds + w."""

    def __init__(
        self,
        world: World,
        worlds: int = 1,
        sees: Level = "local",
        split: Split = "train",
        encoder: Encoder | None = None,
        moves: Moves = None,
    ) -> None:
        _require_one_of("sees", sees, [name for name, view in LEVELS.items() if view.ranked])
        _require_one_of("split", split, list(get_args(Split)))
        mission = world.mission
        if not (isinstance(worlds, int | np.integer) and 1 <= worlds <= limits.WORLDS):
            raise InputError(f"worlds must be from 1 to the limit of {limits.WORLDS:,}, not {worlds!r}")
        limits.enforce(
            "worlds x users x steps", worlds * mission.users.count * mission.steps, 10 * limits.TRACK_POINTS
        )
        self.mission, self.worlds, self.rows = mission, int(worlds), int(worlds) * mission.drones.count
        self._world, self._sees, self._split = world.without_metrics, sees, split
        self._agents = Agents(mission, encoder, moves)
        self._run = secrets.randbits(63) if split == "train" else 0
        self._next_episode = 0
        self.simulator = Simulator(self._world, Episodes("train", range(1)))  # to measure the spaces
        low, high = (-np.inf, np.inf) if encoder else (0.0, 1.0)
        self.observation_space = Box(low, high, self.observe().shape[1:], np.float32)
        self.state_space = Box(0.0, 1.0, self.state().shape[1:], np.float32)

    def action_space(self) -> Any:
        """A new one each time, since a space holds its own random state."""
        if self._agents.choices_m is None:
            return Box(-1.0, 1.0, (action_size(self.mission),), np.float32)
        return Discrete(len(self._agents.choices_m))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Array:
        """A seed starts its own sequence of episodes. `options={"episode": k}` jumps to episode k of it."""
        if seed is not None:
            if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**64):
                raise InputError(f"seed must be one number from 0 to 2**64 - 1, not {seed}")
            self._run, self._next_episode = int(seed), 0
        first = (options or {}).get("episode", self._next_episode)
        self._next_episode = first + self.worlds
        self.simulator = Simulator(
            self._world, Episodes(self._split, range(first, self._next_episode), self._run)
        )
        return self.observe()

    def step(self, actions: Any) -> Outcome:
        self._require_begun()
        return self.simulator.step(self._agents.decode(actions, self.worlds))

    def rewards(self, outcome: Outcome) -> Array:
        """Each drone's own, or else its team's."""
        own = outcome.drone_reward
        return outcome.reward.repeat(self.mission.drones.count) if own is None else own.ravel()

    def observe(self) -> Array:
        features = self._agents.encode(self.simulator.observe(self._sees))
        return features.reshape(-1, features.shape[2])

    def state(self) -> Array:
        """One row for each world."""
        return flat_state(self.mission, self.simulator.observe("global"))

    def render(self) -> Array:
        """The first world."""
        return np.array(draw_frame([take_frame(self.simulator)], self._backdrop))

    @cached_property
    def _backdrop(self) -> Backdrop:
        return Backdrop.of(self._world)

    def flown_by(self, chosen: Controller | type[Controller] | str) -> Callable[[], Array]:
        """A function that gives the controller's actions for the present step, in this and later rounds."""
        if isinstance(chosen, str):
            chosen = Registry().create("controller", parse_controller(chosen), SourcedValues({}))
        controller: Any = chosen() if isinstance(chosen, type) else chosen
        require_suitable(controller, self.mission)
        started: dict[Simulator, Any] = {}

        def actions() -> Array:
            self._require_begun()
            simulator = self.simulator
            if simulator not in started:
                started.clear()
                rngs = simulator.episodes.rngs(self._world.scenario.evaluation.seed, "controller")
                started[simulator] = controller.start(self.mission, rngs)
            ordered = started[simulator](simulator.observe(controller.sees))
            return self._agents.actions_for(ordered, simulator.observe("local"))

        return actions

    def _require_begun(self) -> None:
        if not self._next_episode:
            raise ContractError("no mission is running; call reset()")


def _require_one_of(key: str, value: object, known: list[Any]) -> None:
    if value not in known:
        raise InputError(f"{key}: unknown value {value!r}; {suggest(value, known)}")
