"""QMIX (Rashid et al. 2018), VDN and independent Q-learning, with double Q-learning on discrete moves."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu, mse_loss

import hoverbench as hb
from hoverbench_plugins.learning import torch_tools
from hoverbench_plugins.learning.collecting import rewards_per_step
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.networks import DroneNet
from hoverbench_plugins.learning.off_policy import OffPolicyTrainer, Transitions
from hoverbench_plugins.learning.perceptron import linear
from hoverbench_plugins.learning.settings import DiscreteQ

_MIXING_WIDTH = 16


def choices_m(settings: DiscreteQ, mission: hb.Mission) -> hb.Array:
    """The scenario's own moves, or else a hover and each direction at each length."""
    if mission.drones.moves_m:
        return np.array(mission.drones.moves_m)
    hover, *longest = hb.discrete_moves(mission, settings.directions)
    return np.array([hover, *(share * move_m for share in settings.lengths for move_m in longest)])


def policy(settings: DiscreteQ, mission: hb.Mission, weights: hb.Arrays) -> hb.Act:
    moves_m = choices_m(settings, mission)
    with torch_tools.one_thread():
        net = DroneNet(settings, mission, 1 + len(moves_m), torch.Generator())
    torch_tools.load_module(net, "actor", weights)
    net.double()
    return torch_tools.as_act(
        mission,
        FEATURES[settings.features],
        lambda rows: _values(net(net.prepare(rows))),
        lambda _, values: moves_m[values.argmax(2)],
    )


def _values(outputs: Tensor) -> Tensor:
    """A duelling head: what the view is worth is learned once, and not again for every move."""
    advantages = outputs[..., 1:]
    return outputs[..., :1] + advantages - advantages.mean(-1, keepdim=True)


class MonotonicMixer(nn.Module):
    """The team's value, rising with each drone's. Its weights come from all drones' features."""

    def __init__(self, drones: int, inputs: int, rng: torch.Generator) -> None:
        super().__init__()
        self._sizes = [drones * _MIXING_WIDTH, _MIXING_WIDTH, _MIXING_WIDTH, _MIXING_WIDTH]
        self.weights = linear(drones * inputs, sum(self._sizes), 0.1, rng)
        self.offset = linear(_MIXING_WIDTH, 1, 1.0, rng)

    def forward(self, values: Tensor, inputs: Tensor) -> Tensor:
        first, bias, second, state = self.weights(inputs.flatten(1)).split(self._sizes, 1)
        # The constants start it close to a plain sum.
        hidden = elu(
            (values[..., None] * (1 + first).abs().unflatten(1, (-1, _MIXING_WIDTH))).sum(1) + bias + 1
        )
        team: Tensor = (hidden * (1 + second).abs()).mean(1, keepdim=True) + self.offset(state.relu()) - 1
        return team


class PlainMixer(nn.Module):
    def __init__(self, adds_up: bool) -> None:
        super().__init__()
        self._adds_up = adds_up

    def forward(self, values: Tensor, inputs: Tensor) -> Tensor:
        return values.sum(1, keepdim=True) if self._adds_up else values


class QmixTrainer(OffPolicyTrainer):
    settings: DiscreteQ

    def build(self) -> tuple[DroneNet, nn.Module, int, int]:
        self._choices_m = choices_m(self.settings, self.mission)
        net = DroneNet(self.settings, self.mission, 1 + len(self._choices_m), self.rng)
        mixer: nn.Module = PlainMixer(adds_up=self.settings.mixer == "vdn")
        if self.settings.mixer == "qmix":
            mixer = MonotonicMixer(self.mission.drones.count, net.inputs, self.rng)
        return net, mixer, 1, rewards_per_step(self.ground)

    def decode(self, mission: hb.Mission, actions: hb.Array) -> hb.Array:
        moves_m: hb.Array = self._choices_m[actions[..., 0].astype(int)]
        return moves_m

    def explore(self, outputs: Tensor, exploration: float) -> Tensor:
        best = _values(outputs).argmax(2, keepdim=True)
        draws = torch.rand((2, *best.shape), generator=self.rng).to(self.device)
        return torch.where(draws[0] < exploration, (draws[1] * len(self._choices_m)).floor(), best)

    def losses(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            best = self.actor(batch.next_inputs)[..., 1:].argmax(2, keepdim=True)
            later = self.target_critic(
                _values(self.target_actor(batch.next_inputs)).gather(2, best)[..., 0], batch.next_inputs
            )
        value = self.critic(
            _values(self.actor(batch.inputs)).gather(2, batch.actions.long())[..., 0], batch.inputs
        )
        rewards = batch.rewards if self.settings.mixer == "none" else batch.rewards.mean(1, keepdim=True)
        loss = mse_loss(value, rewards + batch.discount * later)
        return loss.detach(), loss
