"""The PettingZoo interface to the batched simulator."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector.utils import batch_space
from pettingzoo import ParallelEnv

from hoverbench.components.kinds import Controller
from hoverbench.components.mission import Array
from hoverbench.components.registry import PluginSource
from hoverbench.errors import ContractError, InputError
from hoverbench.scenario.levels import Level
from hoverbench.simulation.agents import Moves
from hoverbench.simulation.flat import Encoder
from hoverbench.simulation.rounds import Rounds
from hoverbench.simulation.seeding import Split
from hoverbench.simulation.simulator import Outcome
from hoverbench.simulation.world import load_world

ByAgent = dict[str, Any]


class DroneEnv(ParallelEnv):  # type: ignore[misc]
    """Its agents are the drones of all its worlds."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "hoverbench_v0",
        "render_modes": ["rgb_array"],
        "render_fps": 8,
        "is_parallelizable": True,
    }

    def __init__(self, rounds: Rounds, render_mode: str | None = "rgb_array") -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode: only 'rgb_array' is supported, not {render_mode!r}")
        self._rounds, self.mission, self.render_mode = rounds, rounds.mission, render_mode
        self._drones = range(self.mission.drones.count)
        self.possible_agents = self._names()
        self._worlds = {agent: k // len(self._drones) for k, agent in enumerate(self.possible_agents)}
        self.agents: list[str] = []
        self.observation_spaces = dict.fromkeys(self.possible_agents, self._space(rounds.observation_space))
        self.action_spaces = {agent: self._space(rounds.action_space()) for agent in self.possible_agents}
        self.state_space = Box(0.0, 1.0, (rounds.worlds * rounds.state_space.shape[0],), np.float32)

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self.agents = list(self.possible_agents)
        return self._by_agent(self._rounds.reset(seed, options)), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        agents = self.agents
        if not agents:
            raise ContractError("no mission is running; call reset()")
        if len(actions) < len(agents):
            raise ContractError(f"every drone needs an action; missing: {sorted(set(agents) - set(actions))}")
        outcome = self._rounds.step(self._rows([actions[agent] for agent in agents]))
        rewards, infos = self._rewards_and_infos(outcome)
        done = self._rounds.simulator.done
        if done:
            self.agents = []
        return (
            self._by_agent(self._rounds.observe()),
            rewards,
            dict.fromkeys(agents, done),  # the mission ends for good: a termination, not a truncation
            dict.fromkeys(agents, False),
            infos,
        )

    def state(self) -> Array:
        return self._rounds.state().ravel()

    def render(self) -> Array:
        return self._rounds.render()

    def flown_by(self, controller: Controller | type[Controller] | str) -> Callable[[], ByAgent]:
        """A function that gives the controller's actions for the present step."""
        actions = self._rounds.flown_by(controller)
        return lambda: self._by_agent(actions())

    def _names(self) -> list[str]:
        worlds = self._rounds.worlds
        prefixes = [f"world_{w}_" for w in range(worlds)] if worlds > 1 else [""]
        return [f"{prefix}drone_{u}" for prefix in prefixes for u in self._drones]

    def _space(self, of_one_drone: Any) -> Any:
        return of_one_drone

    def _rows(self, actions: list[Any]) -> Any:
        return actions

    def _by_agent(self, rows: Any) -> ByAgent:
        # Indexing beats iterating an array, which ends by raising an error.
        return {agent: rows[k] for k, agent in enumerate(self.possible_agents)}

    def _rewards_and_infos(self, outcome: Outcome) -> tuple[ByAgent, ByAgent]:
        # In plain Python: for one world, `Rounds.rewards` would slow a step by about 2%.
        served, energy_kj, team = outcome.served.tolist(), outcome.energy_kj.tolist(), outcome.reward.tolist()
        rewards, infos = {}, {}
        for agent, world in self._worlds.items():
            rewards[agent] = team[world]
            infos[agent] = {"served": served[world], "energy_kj": energy_kj[world]}
        if outcome.drone_reward is not None:
            rewards = self._by_agent(outcome.drone_reward.ravel().tolist())
        return rewards, infos


class StackedDroneEnv(DroneEnv):
    """An agent is one drone in all worlds, so what it gives and gets has a row for each world."""

    def __init__(self, rounds: Rounds, render_mode: str | None = "rgb_array") -> None:
        super().__init__(rounds, render_mode)
        self.state_space = self._space(rounds.state_space)

    def state(self) -> Array:
        return self._rounds.state()

    def _names(self) -> list[str]:
        return [f"drone_{u}" for u in self._drones]

    def _space(self, of_one_drone: Any) -> Any:
        return batch_space(of_one_drone, self._rounds.worlds)

    def _rows(self, actions: list[Any]) -> Any:
        by_drone = np.array(actions)
        if by_drone.shape[1:2] != (self._rounds.worlds,):
            raise ContractError(f"each drone's action needs a row for each of {self._rounds.worlds} worlds")
        return by_drone.swapaxes(0, 1).reshape(-1, *by_drone.shape[2:])

    def _by_agent(self, rows: Any) -> ByAgent:
        return {agent: rows[u :: len(self._drones)] for u, agent in enumerate(self.possible_agents)}

    def _rewards_and_infos(self, outcome: Outcome) -> tuple[ByAgent, ByAgent]:
        infos = {
            agent: {"served": outcome.served.copy(), "energy_kj": outcome.energy_kj.copy()}
            for agent in self.possible_agents
        }
        return self._by_agent(self._rounds.rewards(outcome)), infos


def parallel_env(
    scenario: str | Path = "paper",
    *,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[PluginSource] = (),
    sees: Level = "local",
    split: Split = "train",
    encoder: Encoder | None = None,
    moves: Moves = None,
    worlds: int = 1,
    stacked: bool = False,
    render_mode: str | None = "rgb_array",
) -> DroneEnv:
    """A PettingZoo environment. It plays training episodes, so a policy never meets its test episodes."""
    rounds = Rounds(load_world(scenario, settings, plugins), worlds, sees, split, encoder, moves)
    return StackedDroneEnv(rounds, render_mode) if stacked else DroneEnv(rounds, render_mode)
