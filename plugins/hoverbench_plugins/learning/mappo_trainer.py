"""MAPPO (Yu et al. 2022) on the batched simulator: collect whole episodes, then take clipped steps."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import hoverbench as hb
from hoverbench_plugins.learning import ppo_loss, torch_tools
from hoverbench_plugins.learning.adam import Adam
from hoverbench_plugins.learning.collecting import Experience, collect, rewards_per_step
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.networks import Actor, Critic
from hoverbench_plugins.learning.settings import CentralPpo
from hoverbench_plugins.learning.torch_tools import as_array


class Samples(NamedTuple):
    """One row for each world step. V is U if each drone has a reward of its own, and otherwise 1."""

    features: Tensor  # (M, U, F)
    inputs: Tensor  # the same, normalised
    actions: hb.Array  # (M, U, A)
    log_density: hb.Array  # (M, U)
    advantage: hb.Array  # (M, V)
    value: hb.Array  # (M, V), normalised
    target: hb.Array  # (M, V), normalised


def advantages(rewards: hb.Array, values: hb.Array, gamma: float, gae_lambda: float) -> hb.Array:
    """Generalised advantage estimates along the first axis. Nothing follows the last step."""
    estimates: hb.Array = rewards - values
    estimates[:-1] += gamma * values[1:]
    for step in reversed(range(len(rewards) - 1)):
        estimates[step] += gamma * gae_lambda * estimates[step + 1]
    return estimates


def policy(settings: CentralPpo, mission: hb.Mission, weights: hb.Arrays) -> hb.Act:
    with torch_tools.one_thread():
        actor = Actor(settings, mission, torch.Generator())
    torch_tools.load_module(actor, "actor", weights)
    normalise = actor.double().normaliser.clipping()
    return torch_tools.as_act(mission, FEATURES[settings.features], lambda rows: actor(normalise(rows), rows))


class MappoTrainer(torch_tools.TorchTrainer):
    def __init__(self, settings: CentralPpo, ground: hb.TrainingGround) -> None:
        self.settings, self.ground, mission = settings, ground, ground.mission
        self.steps_per_update = settings.episodes * mission.steps
        self.replicas = math.gcd(settings.replicas, settings.episodes)  # whole groups
        rows = settings.minibatch * mission.drones.count
        self.device = torch_tools.pick_device(settings.device, rows, settings.width, settings.depth)
        self.rng = torch.Generator().manual_seed(ground.seed)
        with torch_tools.one_thread():
            self.actor = Actor(settings, mission, self.rng).to(self.device)
            self.critic = Critic(settings, mission, rewards_per_step(ground), self.rng).to(self.device)
        self.actor_optimiser = Adam(self.actor, settings.gradient_norm)
        self.critic_optimiser = Adam(self.critic, settings.gradient_norm)
        self.modules = {
            "actor": self.actor,
            "critic": self.critic,
            "actor_optimiser": self.actor_optimiser,
            "critic_optimiser": self.critic_optimiser,
        }

    def update(self, index: int, progress: float) -> dict[str, float]:
        settings, decay = self.settings, self.settings.decay(progress)
        with torch_tools.one_thread():
            with torch.no_grad():
                flown, inputs, noise = self._collect(index)
                samples = self._samples(flown, inputs, noise)
            for _ in range(settings.epochs):
                order = torch.randperm(self.steps_per_update, generator=self.rng)
                for rows in order.split(settings.minibatch):
                    value_loss = self._backward(samples, rows)
                    self.actor_optimiser.step(settings.learning_rate * decay)
                    self.critic_optimiser.step(settings.critic_learning_rate * decay)
            # Only now, so that the actor learns on the inputs with which it acted.
            self.actor.normaliser.observe(flown.features)
        return {
            "train_reward": flown.rewards.sum((0, 2)).mean().item(),
            "value_loss": value_loss,
            "action_deviation": self.actor.log_std.exp().mean().item(),
        }

    def _collect(self, index: int) -> tuple[Experience, Tensor, hb.Array]:
        """Also the actor's inputs, and its noise in deviations."""
        settings, mission, actor = self.settings, self.ground.mission, self.actor
        first = index * settings.episodes
        simulator = self.ground.simulator([first + k // self.replicas for k in range(settings.episodes)])
        shape = mission.steps, settings.episodes, mission.drones.count, actor.actions
        noise = torch.randn(shape, generator=self.rng)
        offsets = (noise.to(self.device) * actor.log_std.exp()).unbind()
        normalise, inputs = actor.normaliser.clipping(), []

        def explore(step: int, features: Tensor) -> Tensor:
            inputs.append(normalise(features))
            return actor.forward(inputs[-1], features) + offsets[step]

        flown = collect(simulator, settings.sees, FEATURES[settings.features], explore, self.device)
        return flown, torch.stack(inputs), as_array(noise)

    @np.errstate(all="ignore")  # the training loop reports a NaN
    def _samples(self, flown: Experience, inputs: Tensor, noise: hb.Array) -> Samples:
        settings, scale = self.settings, self.critic.normaliser
        normalised = self.critic(inputs)
        values = as_array(scale.restore(normalised))
        advantage = advantages(as_array(flown.rewards), values, settings.gamma, settings.gae_lambda)
        returns = torch.from_numpy(advantage + values).to(self.device)
        scale.observe(returns)
        if self.replicas > 1:
            advantage = advantage.reshape(len(advantage), -1, self.replicas, advantage.shape[2])
            advantage = advantage - advantage.mean(2, keepdims=True)
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-5)
        log_density = -np.einsum("...a,...a", noise, noise) / 2 - as_array(self.actor.log_std).sum(1)
        return Samples(
            flown.features.flatten(0, 1),
            inputs.flatten(0, 1),
            as_array(flown.actions.flatten(0, 1)),
            log_density.reshape(self.steps_per_update, -1),
            advantage.reshape(self.steps_per_update, -1),
            as_array(normalised.flatten(0, 1)),
            as_array(scale(returns).flatten(0, 1)),
        )

    @np.errstate(all="ignore")
    def _backward(self, samples: Samples, rows: Tensor) -> float:
        """Gives both networks their gradients on these rows, and returns the value's loss."""
        settings, log_std = self.settings, self.actor.log_std
        picked, rows = rows.numpy(), rows.to(self.device)
        inputs = samples.inputs.index_select(0, rows)
        features = samples.features.index_select(0, rows) if self.actor.vectors else inputs  # else unread
        mean, value = self.actor.forward(inputs, features), self.critic.forward(inputs)
        by_mean, by_log_std = ppo_loss.policy_gradients(
            as_array(mean),
            as_array(log_std),
            samples.actions.take(picked, 0),
            samples.log_density.take(picked, 0),
            samples.advantage.take(picked, 0),
            settings.clip,
            settings.entropy,
        )
        value_loss, by_value = ppo_loss.value_loss(
            as_array(value), samples.value.take(picked, 0), samples.target.take(picked, 0), settings.clip
        )
        gradients = [torch.from_numpy(by).to(self.device) for by in (by_mean, by_log_std, by_value)]
        torch.autograd.backward([mean, log_std, value], gradients)
        return value_loss
