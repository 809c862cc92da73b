"""MAPPO (Yu et al. 2022) on the batched simulator: collect whole episodes, then take clipped steps."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss

import hoverbench as hb
from hoverbench_plugins.learning import torch_tools
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.networks import Actor, Critic
from hoverbench_plugins.learning.settings import CentralPpo

_HUBER_DELTA, _ADAM_EPS = 10.0, 1e-5


def advantages(rewards: Tensor, values: Tensor, gamma: float, gae_lambda: float) -> Tensor:
    """Generalised advantage estimates along the first axis. Nothing follows the last step."""
    estimates = rewards - values
    estimates[:-1] += gamma * values[1:]
    for step in reversed(range(len(rewards) - 1)):
        estimates[step] += gamma * gae_lambda * estimates[step + 1]
    return estimates


def own_rewards(outcome: hb.Outcome) -> hb.Array:
    """(B, U) if the objective rewards each drone, and otherwise (B, 1)."""
    return outcome.reward[:, None] if outcome.drone_reward is None else outcome.drone_reward


def rewards_per_step(ground: hb.TrainingGround) -> int:
    simulator = ground.simulator([0])
    return int(own_rewards(simulator.step(np.zeros_like(simulator.drone_xy_m))).shape[1])


def policy(settings: CentralPpo, mission: hb.Mission, weights: hb.Arrays) -> hb.Act:
    with torch_tools.one_thread():
        actor = Actor(settings, mission, torch.Generator())
    torch_tools.load_module(actor, "actor", weights)
    actor.double()
    return torch_tools.as_act(mission, FEATURES[settings.features], lambda rows: actor(*actor.prepare(rows)))


class MappoTrainer(hb.Trainer):
    def __init__(self, settings: CentralPpo, ground: hb.TrainingGround) -> None:
        self.settings, self.ground, mission = settings, ground, ground.mission
        self.steps_per_update = settings.episodes * mission.steps
        self.replicas = math.gcd(settings.replicas, settings.episodes)  # whole groups
        rows = settings.minibatch * mission.drones.count
        self.device = torch_tools.pick_device(settings.device, rows, settings.width, settings.depth)
        self.rng = torch.Generator().manual_seed(ground.seed)  # on the CPU, so its state suits any device
        with torch_tools.one_thread():
            self.actor = Actor(settings, mission, self.rng).to(self.device)
            self.critic = Critic(settings, mission, rewards_per_step(ground), self.rng).to(self.device)
        groups = [{"params": list(net.parameters())} for net in (self.actor, self.critic)]
        self.optimiser = torch.optim.Adam(groups, eps=_ADAM_EPS, fused=True)

    def update(self, index: int, progress: float) -> dict[str, float]:
        settings = self.settings
        rates = settings.learning_rate, settings.critic_learning_rate
        for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * settings.decay(progress)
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

    def _collect(self, index: int) -> tuple[Tensor, Tensor, Tensor]:
        """Features (T, B, U, F), actions (T, B, U, A) and rewards (T, B, 1 or U) of new episodes."""
        settings, mission = self.settings, self.ground.mission
        first = index * settings.episodes
        simulator = self.ground.simulator([first + k // self.replicas for k in range(settings.episodes)])
        noise = torch.randn(
            (mission.steps, settings.episodes, mission.drones.count, self.actor.actions), generator=self.rng
        )
        actions = noise.to(self.device) * self.actor.log_std.exp()
        features, rewards = [], []
        for action in actions:
            encoded = FEATURES[settings.features].encode(mission, simulator.observe(settings.sees))
            features.append(torch.from_numpy(encoded).to(self.device))
            action += self.actor(*self.actor.prepare(features[-1]))
            # A diverged actor must end as a NaN in training, not as a bad move.
            moves_m = hb.moves_from_actions(mission, action.nan_to_num().cpu().numpy())
            rewards.append(own_rewards(simulator.step(moves_m)))
        return (
            torch.stack(features),
            actions,
            torch.from_numpy(np.array(rewards, np.float32)).to(self.device),
        )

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
        self.optimiser.zero_grad()
        (value_loss - gain - self.settings.entropy * entropy).backward()
        for group in self.optimiser.param_groups:
            torch.nn.utils.clip_grad_norm_(group["params"], self.settings.gradient_norm, foreach=True)
        self.optimiser.step()
        return value_loss.detach()

    def weights(self) -> hb.Arrays:
        return torch_tools.module_arrays(self.actor, "actor")

    def state(self) -> hb.Arrays:
        critic, moments = (
            torch_tools.module_arrays(self.critic, "critic"),
            torch_tools.optimiser_arrays(self.optimiser),
        )
        return self.weights() | critic | moments | {"rng": self.rng.get_state().numpy()}

    def restore(self, state: hb.Arrays) -> None:
        torch_tools.load_module(self.actor, "actor", state)
        torch_tools.load_module(self.critic, "critic", state)
        torch_tools.load_optimiser(self.optimiser, state)
        self.rng.set_state(torch.tensor(state["rng"]))
