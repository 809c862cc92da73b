"""The PettingZoo interface: one episode at a time of the batched simulator."""

import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, get_args

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from hoverbench.components.mission import Array
from hoverbench.components.registry import PluginSource
from hoverbench.errors import ContractError, InputError, suggest
from hoverbench.scenario.levels import LEVELS, Level
from hoverbench.simulation.flat import Encoder, action_size, flat_observation, flat_state, moves_from_actions
from hoverbench.simulation.frames import Backdrop, take_frame
from hoverbench.simulation.picture import draw_frame
from hoverbench.simulation.seeding import Episodes, Split
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.world import World, load_world

ByAgent = dict[str, Any]


class DroneEnv(ParallelEnv):  # type: ignore[misc]
    """`reset(seed=s)` starts run s at its first episode, and each plain `reset()` takes the next."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "hoverbench_v0",
        "render_modes": ["rgb_array"],
        "render_fps": 8,
        "is_parallelizable": True,
    }

    def __init__(
        self,
        world: World,
        sees: Level = "local",
        split: Split = "train",
        encoder: Encoder | None = None,
        render_mode: str | None = "rgb_array",
    ) -> None:
        for key, value, known in [
            ("sees", sees, [k for k, v in LEVELS.items() if v.ranked]),
            ("split", split, get_args(Split)),
        ]:
            if value not in known:
                raise InputError(f"{key}: unknown value {value!r}; {suggest(value, known)}")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode: only 'rgb_array' is supported, not {render_mode!r}")
        self.mission, self.render_mode = world.mission, render_mode
        self._world, self._sees, self._split, self._encoder = (
            world.without_metrics,
            sees,
            split,
            encoder or flat_observation,
        )
        self._run = secrets.randbits(63) if split == "train" else 0
        self._next_episode = 0
        self._simulator = Simulator(world, Episodes("train", range(1)))
        self.possible_agents = [f"drone_{u}" for u in range(world.mission.drones.count)]
        self.agents: list[str] = []
        low, high = (-np.inf, np.inf) if encoder else (0.0, 1.0)
        seen = Box(low, high, self._observe()["drone_0"].shape, np.float32)
        self.observation_spaces = dict.fromkeys(self.possible_agents, seen)
        self.action_spaces = {
            agent: Box(-1.0, 1.0, (action_size(self.mission),), np.float32) for agent in self.possible_agents
        }
        self.state_space = Box(0.0, 1.0, self.state().shape, np.float32)

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """`options={"episode": k}` jumps to episode k of the run."""
        if seed is not None:
            if not 0 <= seed < 2**64:
                raise InputError(f"seed must be from 0 to 2**64 - 1, not {seed}")
            self._run, self._next_episode = int(seed), 0
        episode = (options or {}).get("episode", self._next_episode)
        self._simulator = Simulator(
            self._world, Episodes(self._split, range(episode, episode + 1), self._run)
        )
        self._next_episode, self.agents = episode + 1, list(self.possible_agents)
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        agents = self.agents
        if not agents:
            raise ContractError("no mission is running; call reset()")
        if len(actions) < len(agents):
            raise ContractError(f"every drone needs an action; missing: {sorted(set(agents) - set(actions))}")
        outcome = self._simulator.step(
            moves_from_actions(self.mission, np.array([[actions[a] for a in agents]]))
        )
        done = self._simulator.done
        info = {"served": outcome.served.item(), "energy_kj": outcome.energy_kj.item()}
        if outcome.drone_reward is None:
            rewards = dict.fromkeys(agents, outcome.reward.item())
        else:
            rewards = dict(zip(agents, outcome.drone_reward[0].tolist(), strict=True))
        if done:
            self.agents = []
        return (
            self._observe(),
            rewards,
            dict.fromkeys(agents, done),  # the mission ends for good: a termination, not a truncation
            dict.fromkeys(agents, False),
            {agent: info.copy() for agent in agents},
        )

    def state(self) -> Array:
        state: Array = flat_state(self.mission, self._simulator.observe("global"))[0]
        return state

    def render(self) -> Array:
        return np.array(draw_frame([take_frame(self._simulator)], Backdrop.of(self.mission)))

    def _observe(self) -> ByAgent:
        rows = self._encoder(self.mission, self._simulator.observe(self._sees))[0]
        return dict(zip(self.possible_agents, rows, strict=True))


def parallel_env(
    scenario: str | Path = "paper",
    *,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[PluginSource] = (),
    sees: Level = "local",
    split: Split = "train",
    render_mode: str | None = "rgb_array",
) -> DroneEnv:
    """A PettingZoo environment. It plays training episodes, so a policy never meets its test episodes."""
    return DroneEnv(load_world(scenario, settings, plugins), sees, split, render_mode=render_mode)
