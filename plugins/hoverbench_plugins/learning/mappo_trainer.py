"""MAPPO (Yu et al. 2022) on the batched simulator: collect whole episodes, then take clipped steps."""

import math

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

import hoverbench as hb
from hoverbench_plugins.learning import torch_tools
from hoverbench_plugins.learning.collecting import Experience, collect, rewards_per_step
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.networks import Actor, Critic
from hoverbench_plugins.learning.settings import CentralPpo

_HUBER_DELTA = 10.0


def advantages(rewards: Tensor, values: Tensor, gamma: float, gae_lambda: float) -> Tensor:
    """Generalised advantage estimates along the first axis. Nothing follows the last step."""
    estimates = rewards - values
    estimates[:-1] += gamma * values[1:]
    for step in reversed(range(len(rewards) - 1)):
        estimates[step] += gamma * gae_lambda * estimates[step + 1]
    return estimates


def policy(settings: CentralPpo, mission: hb.Mission, weights: hb.Arrays) -> hb.Act:
    with torch_tools.one_thread():
        actor = Actor(settings, mission, torch.Generator())
    torch_tools.load_module(actor, "actor", weights)
    actor.double()
    return torch_tools.as_act(mission, FEATURES[settings.features], lambda rows: actor(*actor.prepare(rows)))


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
        self.modules = {"actor": self.actor, "critic": self.critic}
        self.optimiser = torch_tools.adam(self.actor, self.critic)

    def update(self, index: int, progress: float) -> dict[str, float]:
        settings = self.settings
        self.set_rates([settings.learning_rate, settings.critic_learning_rate], settings.decay(progress))
        with torch_tools.one_thread():
            with torch.no_grad():
                features, actions, rewards = self._collect(index)
                data = self._targets(features, actions, rewards)
            for _ in range(settings.epochs):
                order = torch.randperm(self.steps_per_update, generator=self.rng).to(self.device)
                for rows in order.split(settings.minibatch):
                    value_loss = self._descend(*(column.index_select(0, rows) for column in data))
            # Only now, so that the actor learns on the inputs with which it acted.
            self.actor.normaliser.observe(features)
        return {
            "train_reward": rewards.sum((0, 2)).mean().item(),
            "value_loss": value_loss.item(),
            "action_deviation": self.actor.log_std.exp().mean().item(),
        }

    def _collect(self, index: int) -> Experience:
        settings, mission = self.settings, self.ground.mission
        first = index * settings.episodes
        simulator = self.ground.simulator([first + k // self.replicas for k in range(settings.episodes)])
        noise = torch.randn(
            (mission.steps, settings.episodes, mission.drones.count, self.actor.actions), generator=self.rng
        )
        noise = noise.to(self.device) * self.actor.log_std.exp()

        def explore(step: int, features: Tensor) -> Tensor:
            actions: Tensor = noise[step] + self.actor(*self.actor.prepare(features))
            return actions

        return collect(simulator, settings.sees, FEATURES[settings.features], explore, self.device)

    def _targets(self, features: Tensor, actions: Tensor, rewards: Tensor) -> list[Tensor]:
        """The columns that `_descend` takes, with one row for each world step."""
        inputs, vectors = self.actor.prepare(features)
        log_density = self.actor.log_density(self.actor(inputs, vectors), actions)
        normalised, scale = self.critic(inputs), self.critic.normaliser
        values = scale.restore(normalised)
        advantage = advantages(rewards, values, self.settings.gamma, self.settings.gae_lambda)
        returns = advantage + values
        scale.observe(returns)
        if self.replicas > 1:
            flights = advantage.unflatten(1, (-1, self.replicas))
            advantage = (flights - flights.mean(2, keepdim=True)).flatten(1, 2)
        advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-5)
        columns = inputs, vectors, actions, log_density, advantage, normalised, scale(returns)
        return [column.flatten(0, 1) for column in columns]

    def _descend(self, *batch: Tensor) -> Tensor:
        inputs, vectors, actions, old_log_density, advantage, old_value, target = batch
        clip = self.settings.clip
        ratio = (self.actor.log_density(self.actor(inputs, vectors), actions) - old_log_density).exp()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()
        entropy = self.actor.log_std.sum(1).mean()  # less a constant
        value = self.critic(inputs)
        guesses = value, old_value + (value - old_value).clamp(-clip, clip)
        errors = [huber_loss(guess, target, reduction="none", delta=_HUBER_DELTA) for guess in guesses]
        value_loss = torch.max(errors[0], errors[1]).mean()
        torch_tools.descend(
            self.optimiser, value_loss - gain - self.settings.entropy * entropy, self.settings.gradient_norm
        )
        return value_loss.detach()
