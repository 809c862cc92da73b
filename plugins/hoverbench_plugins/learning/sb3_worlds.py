"""Several PettingZoo worlds as one Stable-Baselines3 environment, with a row for each drone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import supersuit
from stable_baselines3.common.vec_env import VecEnv

import hoverbench as hb

# SuperSuit's module-level __getattr__ raises ImportError for any name, which breaks pickling elsewhere.
vars(supersuit).pop("__getattr__", None)


class Worlds(VecEnv):
    """In place of `concat_vec_envs_v1`, whose copies share one random state and give uint8 `dones`."""

    def __init__(self, envs: Sequence[Any], seeds: Sequence[int]) -> None:
        self.worlds = [supersuit.pettingzoo_env_to_vec_env_v1(env) for env in envs]
        self.world_seeds, self.first_episode = seeds, 0
        first = self.worlds[0]
        super().__init__(first.num_envs * len(self.worlds), first.observation_space, first.action_space)

    def reset(self) -> hb.Array:
        pairs = zip(self.worlds, self.world_seeds, strict=True)
        return np.concatenate(
            [world.reset(seed, {"episode": self.first_episode})[0] for world, seed in pairs]
        )

    def step_async(self, actions: hb.Array) -> None:
        self._actions = actions.reshape(len(self.worlds), -1, actions.shape[-1])

    def step_wait(self) -> tuple[hb.Array, hb.Array, hb.Array, list[dict[str, Any]]]:
        results = [world.step(actions) for world, actions in zip(self.worlds, self._actions, strict=True)]
        observations, rewards, terminated, _, infos = zip(*results, strict=True)
        dones = np.concatenate(terminated).astype(bool)
        return (
            np.concatenate(observations),
            np.concatenate(rewards),
            dones,
            [i for each in infos for i in each],
        )

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.worlds[0], attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("rows are drones, not environments")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("rows are drones, not environments")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        for world in self.worlds:
            world.close()
