"""The PettingZoo interface to the batched simulator."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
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
        prefixes = [f"world_{w}_" for w in range(rounds.worlds)] if rounds.worlds > 1 else [""]
        self.possible_agents = [f"{prefix}drone_{u}" for prefix in prefixes for u in self._drones]
        self.agents: list[str] = []
        self.observation_spaces = dict.fromkeys(self.possible_agents, rounds.observation_space)
        self.action_spaces = {agent: rounds.action_space() for agent in self.possible_agents}
        one = rounds.state_space
        self.state_space = type(one)(0.0, 1.0, (rounds.worlds * one.shape[0],), np.float32)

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
        agents, drones = self.agents, self._drones
        if not agents:
            raise ContractError("no mission is running; call reset()")
        if len(actions) < len(agents):
            raise ContractError(f"every drone needs an action; missing: {sorted(set(agents) - set(actions))}")
        outcome = self._rounds.step([actions[agent] for agent in agents])
        done = self._rounds.simulator.done
        if outcome.drone_reward is None:
            rewards = [reward for reward in outcome.reward.tolist() for _ in drones]
        else:
            rewards = outcome.drone_reward.ravel().tolist()
        totals = zip(outcome.served.tolist(), outcome.energy_kj.tolist(), strict=True)
        infos = [{"served": served, "energy_kj": energy_kj} for served, energy_kj in totals for _ in drones]
        if done:
            self.agents = []
        return (
            self._by_agent(self._rounds.observe()),
            self._by_agent(rewards),
            dict.fromkeys(agents, done),  # the mission ends for good: a termination, not a truncation
            dict.fromkeys(agents, False),
            self._by_agent(infos),
        )

    def state(self) -> Array:
        return self._rounds.state().ravel()

    def render(self) -> Array:
        return self._rounds.render()

    def flown_by(self, controller: Controller | type[Controller] | str) -> Callable[[], ByAgent]:
        """A function that gives the controller's actions for the present step."""
        actions = self._rounds.flown_by(controller)
        return lambda: self._by_agent(actions())

    def _by_agent(self, rows: Iterable[Any]) -> ByAgent:
        return dict(zip(self.possible_agents, rows))  # noqa: B905  # the keyword doubles the cost of this call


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
    render_mode: str | None = "rgb_array",
) -> DroneEnv:
    """A PettingZoo environment. It plays training episodes, so a policy never meets its test episodes."""
    return DroneEnv(
        Rounds(load_world(scenario, settings, plugins), worlds, sees, split, encoder, moves), render_mode
    )
