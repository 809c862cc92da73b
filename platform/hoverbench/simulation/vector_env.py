"""Gymnasium's vector interface to the batched simulator, with one row for each drone of each world."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hoverbench.components.kinds import Controller
from hoverbench.components.mission import Array
from hoverbench.components.registry import PluginSource
from hoverbench.errors import InputError
from hoverbench.scenario.levels import Level
from hoverbench.simulation.agents import Moves
from hoverbench.simulation.flat import Encoder
from hoverbench.simulation.rounds import Rounds
from hoverbench.simulation.seeding import Split
from hoverbench.simulation.world import load_world


class DroneVectorEnv(VectorEnv[Array, Array, Array]):
    """All worlds end in the same step, and start their next episodes together."""

    def __init__(
        self,
        rounds: Rounds,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = "rgb_array",
    ) -> None:
        try:
            self._mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise InputError(
                f"autoreset_mode must be NextStep, SameStep or Disabled, not {autoreset_mode!r}"
            ) from None
        self._rounds, self.mission = rounds, rounds.mission
        self.worlds, self.num_envs = rounds.worlds, rounds.rows
        self.metadata = {"autoreset_mode": self._mode, "render_modes": ["rgb_array"], "render_fps": 8}
        self.render_mode = render_mode
        self.single_observation_space = rounds.observation_space
        self.single_action_space = rounds.action_space()
        self.single_state_space = rounds.state_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if not np.all((options or {}).get("reset_mask", True)):
            raise InputError("all worlds start and end together, so a reset_mask must cover every row")
        return self._rounds.reset(seed, options), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        rounds, drones = self._rounds, self.mission.drones.count
        if rounds.simulator.done and self._mode == AutoresetMode.NEXT_STEP:
            return rounds.reset(), np.zeros(self.num_envs), self._all(False), self._all(False), {}
        outcome = rounds.step(actions)
        observations, done = rounds.observe(), rounds.simulator.done
        infos = self._masked(served=outcome.served.repeat(drones), energy_kj=outcome.energy_kj.repeat(drones))
        if done and self._mode == AutoresetMode.SAME_STEP:
            infos, observations = self._masked(final_obs=observations, final_info=infos), rounds.reset()
        return observations, rounds.rewards(outcome), self._all(done), self._all(False), infos

    def state(self) -> Array:
        """For a central critic, (worlds, state)."""
        return self._rounds.state()

    def render(self) -> Any:
        return (self._rounds.render(),)

    def flown_by(self, controller: Controller | type[Controller] | str) -> Callable[[], Array]:
        """A function that gives the controller's actions for the present step."""
        return self._rounds.flown_by(controller)

    def _all(self, flag: bool) -> Array:
        return np.full(self.num_envs, flag)

    def _masked(self, **infos: Any) -> dict[str, Any]:
        """Gymnasium marks the rows for which each key holds a value."""
        return infos | {f"_{key}": self._all(True) for key in infos}


def vector_env(
    scenario: str | Path = "paper",
    worlds: int = 64,
    *,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[PluginSource] = (),
    sees: Level = "local",
    split: Split = "train",
    encoder: Encoder | None = None,
    moves: Moves = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = "rgb_array",
) -> DroneVectorEnv:
    """A Gymnasium vector environment on training episodes, with `num_envs` = worlds x drones."""
    rounds = Rounds(load_world(scenario, settings, plugins), worlds, sees, split, encoder, moves)
    return DroneVectorEnv(rounds, autoreset_mode, render_mode)
