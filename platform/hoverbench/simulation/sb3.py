"""The adapter to Stable-Baselines3, whose vector interface is not Gymnasium's."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from hoverbench.components.mission import Array
from hoverbench.simulation.vector_env import vector_env


class Sb3Env(VecEnv):
    """Over a vector environment that resets in the step that ends an episode: ours, or SuperSuit's."""

    def __init__(self, vector: Any) -> None:
        self.vector = vector
        # SuperSuit gives the spaces of one row under the plain names.
        seen = getattr(vector, "single_observation_space", vector.observation_space)
        super().__init__(vector.num_envs, seen, getattr(vector, "single_action_space", vector.action_space))

    def reset(self) -> Any:
        observations, _ = self.vector.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        observations, rewards, terminated, _, infos = self.vector.step(self._actions)
        # SuperSuit's flags are uint8, with which VecNormalize would clear the wrong rows.
        dones = terminated.astype(bool)
        return (
            observations,
            rewards.astype(np.float32),
            dones,
            infos if isinstance(infos, list) else _by_row(infos),
        )

    def flown_by(self, controller: Any) -> Any:
        return self.vector.flown_by(controller)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.vector, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.vector, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """Rows are drones of one simulator, so the method is called once."""
        result = getattr(self.vector, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Array | None]:
        return list(self.vector.render())

    def close(self) -> None:
        self.vector.close()


def _by_row(infos: dict[str, Any]) -> list[dict[str, Any]]:
    last = infos.get("final_info", infos)
    totals = zip(last["served"].tolist(), last["energy_kj"].tolist(), strict=True)
    rows: list[dict[str, Any]] = [{"served": served, "energy_kj": energy_kj} for served, energy_kj in totals]
    for row, observation in zip(rows, infos.get("final_obs", ()), strict=False):
        row["terminal_observation"] = observation
    return rows


def sb3_env(scenario: str | Path = "paper", worlds: int = 64, **options: Any) -> Sb3Env:
    """`hb.vector_env`, with the same options, as a `VecEnv` of Stable-Baselines3."""
    return Sb3Env(vector_env(scenario, worlds, autoreset_mode=AutoresetMode.SAME_STEP, **options))
