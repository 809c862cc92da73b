"""Independent PPO: Stable-Baselines3 treats each drone as one more environment of a shared policy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import supersuit
import torch
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize

import hoverbench as hb
from hoverbench_plugins.learning import torch_tools
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.sb3_parts import LeanBuffer, LeanPolicy
from hoverbench_plugins.learning.settings import Ppo

# SuperSuit's module-level __getattr__ raises ImportError for any name, which breaks pickling elsewhere.
vars(supersuit).pop("__getattr__", None)

_CLIP, _EPSILON = 10.0, 1e-8
_MOMENTS = ("mean", "var", "count")


def network(settings: Ppo) -> dict[str, Any]:
    layers = [settings.width] * settings.depth
    return {"net_arch": layers, "activation_fn": torch.nn.ReLU, "log_std_init": settings.log_std}


def _spaces(features: int, actions: int) -> tuple[Box, Box]:
    return Box(-np.inf, np.inf, (features,)), Box(-1, 1, (actions,))


def policy(settings: Ppo, mission: hb.Mission, weights: hb.Arrays) -> hb.Act:
    features = FEATURES[settings.features]
    spaces = _spaces(features.size(mission), hb.action_size(mission))
    with torch.random.fork_rng(devices=[]):
        net = LeanPolicy(*spaces, lambda _: 0.0, ortho_init=False, **network(settings))
    torch_tools.load_module(net, "policy", weights)
    actor = net.double().mean_action
    mean = torch.tensor(weights["obs_rms.mean"])
    deviation = torch.tensor(weights["obs_rms.var"] + _EPSILON).sqrt()
    return torch_tools.as_act(
        mission, features, lambda rows: actor(((rows - mean) / deviation).clamp(-_CLIP, _CLIP))
    )


class _Unstacked:
    """SuperSuit's vector environment over stacked worlds, with a row for each drone of each world.

    SuperSuit's cost is by the agent, so unstacked worlds would take it longer than the simulation.
    """

    def __init__(self, vector: Any) -> None:
        self._vector, self.render_mode = vector, vector.render_mode
        self._worlds, features = vector.observation_space.shape
        self.num_envs = vector.num_envs * self._worlds
        self.observation_space, self.action_space = _spaces(features, vector.action_space.shape[1])

    def reset(self, **options: Any) -> tuple[hb.Array, Any]:
        observations, infos = self._vector.reset(**options)
        return observations.reshape(self.num_envs, -1), infos

    def step(self, actions: hb.Array) -> tuple[hb.Array, hb.Array, hb.Array, hb.Array, list[Any]]:
        stacked = actions.reshape(self._vector.num_envs, self._worlds, -1)
        observations, rewards, terminated, truncated, _ = self._vector.step(stacked)
        return (
            observations.reshape(self.num_envs, -1),
            rewards.ravel(),
            terminated.repeat(self._worlds),
            truncated.repeat(self._worlds),
            [{}] * self.num_envs,  # PPO needs them only for truncations, and a mission has none
        )


class IppoTrainer(hb.Trainer):
    def __init__(self, settings: Ppo, ground: hb.TrainingGround) -> None:
        self.settings, mission = settings, ground.mission
        self.steps_per_update = settings.episodes * mission.steps
        env = ground.parallel_env(
            "local", FEATURES[settings.features].encode, worlds=settings.episodes, stacked=True
        )
        self.worlds = hb.Sb3Env(_Unstacked(supersuit.pettingzoo_env_to_vec_env_v1(env)))
        self.worlds.seed(ground.seed)
        self.env = VecNormalize(self.worlds, clip_obs=_CLIP, gamma=settings.gamma, epsilon=_EPSILON)
        rows = min(settings.minibatch, self.steps_per_update) * mission.drones.count
        self.rng_state = torch.Generator().manual_seed(ground.seed).get_state()
        with self._own_randomness():
            self.model = PPO(
                LeanPolicy,
                self.env,
                n_steps=mission.steps,
                batch_size=rows,
                n_epochs=settings.epochs,
                gamma=settings.gamma,
                gae_lambda=settings.gae_lambda,
                clip_range=settings.clip,
                max_grad_norm=settings.gradient_norm,
                ent_coef=settings.entropy,
                rollout_buffer_class=LeanBuffer,
                policy_kwargs=network(settings),
                device=torch_tools.pick_device(settings.device, rows, settings.width, settings.depth),
            )
        self.optimiser = cast(LeanPolicy, self.model.policy).prepare_to_train()
        self.model.set_logger(Logger(None, []))  # the default one leaves folders in the temp directory

    @contextmanager
    def _own_randomness(self) -> Iterator[None]:
        """SB3 draws from the global generators. Lend it ours, and give the caller's back."""
        numpy_state = np.random.get_state()  # noqa: NPY002
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())), torch_tools.one_thread():
            torch.set_rng_state(self.rng_state)
            seed = int(torch.randint(2**31, ()))
            np.random.seed(seed)  # noqa: NPY002
            torch.cuda.manual_seed_all(seed)
            try:
                yield
            finally:
                self.rng_state = torch.get_rng_state()
                np.random.set_state(numpy_state)  # noqa: NPY002

    def update(self, index: int, progress: float) -> dict[str, float]:
        model, rate = self.model, self.settings.learning_rate * self.settings.decay(progress)
        model.lr_schedule = lambda _: rate
        if model._last_obs is None:
            # After a resume, the normaliser has already counted these first observations.
            self.worlds.set_options({"episode": index * self.settings.episodes})
            self.env.training = index == 0
            model._last_obs, model._last_episode_starts = self.env.reset(), np.ones(self.env.num_envs, bool)
            self.env.training = True
        with self._own_randomness():
            model.learn(model.n_steps * self.env.num_envs, reset_num_timesteps=False)
        logged = model.logger.name_to_value
        return {"value_loss": logged["train/value_loss"], "action_deviation": logged["train/std"]}

    def _moments(self, normaliser: str) -> hb.Arrays:
        return {
            f"{normaliser}.{key}": np.array(getattr(getattr(self.env, normaliser), key)) for key in _MOMENTS
        }

    def weights(self) -> hb.Arrays:
        return torch_tools.module_arrays(self.model.policy, "policy") | self._moments("obs_rms")

    def state(self) -> hb.Arrays:
        optimiser = torch_tools.module_arrays(self.optimiser, "optimiser")
        return self.weights() | self._moments("ret_rms") | optimiser | {"rng": self.rng_state.numpy()}

    def restore(self, state: hb.Arrays) -> None:
        torch_tools.load_module(self.model.policy, "policy", state)
        torch_tools.load_module(self.optimiser, "optimiser", state)
        self.rng_state = torch.tensor(state["rng"])
        for normaliser in ("obs_rms", "ret_rms"):
            running = getattr(self.env, normaliser)
            running.mean, running.var = state[f"{normaliser}.mean"], state[f"{normaliser}.var"]
            running.count = float(state[f"{normaliser}.count"])
