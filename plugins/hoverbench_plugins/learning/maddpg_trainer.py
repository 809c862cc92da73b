"""MADDPG (Lowe et al. 2017): a deterministic actor on each drone's view, and a joint critic."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

import hoverbench as hb
from hoverbench_plugins.learning import torch_tools
from hoverbench_plugins.learning.collecting import rewards_per_step
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.networks import DroneNet
from hoverbench_plugins.learning.off_policy import OffPolicyTrainer, Transitions
from hoverbench_plugins.learning.perceptron import linear, perceptron
from hoverbench_plugins.learning.settings import OffPolicy

_SATURATION_COST = 1e-3  # keeps tanh responsive, as in the authors' code


def policy(settings: OffPolicy, mission: hb.Mission, weights: hb.Arrays) -> hb.Act:
    with torch_tools.one_thread():
        actor = DroneNet(settings, mission, hb.action_size(mission), torch.Generator())
    torch_tools.load_module(actor, "actor", weights)
    actor.double()
    return torch_tools.as_act(
        mission, FEATURES[settings.features], lambda rows: actor(actor.prepare(rows)).tanh()
    )


class JointCritic(nn.Module):
    """Each drone's part of the value, from its own view and action and the mean over the whole fleet.

    A perceptron on all drones joined would have to learn the same thing once for each place in the fleet.
    """

    def __init__(self, settings: OffPolicy, inputs: int, rewards: int, rng: torch.Generator) -> None:
        super().__init__()
        self.own = linear(inputs, settings.width, math.sqrt(2), rng)
        self.fleet = linear(settings.width, settings.width, 0.5, rng)
        self.head = perceptron(
            settings.model_copy(update={"depth": max(1, settings.depth - 1)}), settings.width, 1, 0.3, rng
        )
        self._is_shared = rewards == 1

    def forward(self, inputs: Tensor, actions: Tensor) -> Tensor:
        own = self.own(torch.cat([inputs, 2 * actions], dim=2)).relu()
        parts: Tensor = self.head(own + self.fleet(own.mean(1, keepdim=True)))[..., 0]
        return parts.sum(1, keepdim=True) if self._is_shared else parts


class MaddpgTrainer(OffPolicyTrainer):
    def build(self) -> tuple[DroneNet, nn.Module, int, int]:
        actions, rewards = hb.action_size(self.mission), rewards_per_step(self.ground)
        actor = DroneNet(self.settings, self.mission, actions, self.rng)
        return actor, JointCritic(self.settings, actor.inputs + actions, rewards, self.rng), actions, rewards

    def explore(self, outputs: Tensor, exploration: float) -> Tensor:
        noise = torch.randn(outputs.shape, generator=self.rng).to(self.device)
        return (outputs.tanh() + exploration * noise).clamp(-1, 1)

    def losses(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            later = self.target_critic(batch.next_inputs, self.target_actor(batch.next_inputs).tanh())
        value_loss = mse_loss(
            self.critic(batch.inputs, batch.actions), batch.rewards + batch.discount * later
        )
        outputs = self.actor(batch.inputs)
        # The target critic is frozen, so this part of the loss moves the actor alone.
        worth = self.target_critic(batch.inputs, outputs.tanh()).sum(1).mean()
        return value_loss.detach(), value_loss - worth + _SATURATION_COST * outputs.square().mean()
