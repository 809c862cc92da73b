"""The running normaliser and drone network of the learners, and MAPPO's actor and critic."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

import hoverbench as hb
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.perceptron import perceptron
from hoverbench_plugins.learning.settings import CentralPpo, Perceptrons


class Normaliser(nn.Module):
    """The mean and variance of everything seen so far, merged batch by batch."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))

    def observe(self, values: Tensor) -> None:
        rows = values.reshape(-1, len(self.mean))
        self.count += len(rows)
        share, mean = len(rows) / float(self.count), rows.mean(0)
        variance, shift = (rows - mean).square().mean(0), mean - self.mean
        self.variance = (1 - share) * self.variance + share * variance + share * (1 - share) * shift**2
        self.mean = self.mean + share * shift

    @property
    def deviation(self) -> Tensor:
        return (self.variance + 1e-6).sqrt()

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation

    def clipping(self) -> Callable[[Tensor], Tensor]:
        """Makes a network's inputs of features, by the present moments."""
        mean, deviation = self.mean, self.deviation
        return lambda features: (features - mean).div_(deviation).clamp_(-10, 10)

    def restore(self, normalised: Tensor) -> Tensor:
        return normalised * self.deviation + self.mean


class DroneNet(nn.Module):
    """One perceptron for every drone, with the normaliser of its features."""

    def __init__(
        self, settings: Perceptrons, mission: hb.Mission, outputs: int, rng: torch.Generator
    ) -> None:
        super().__init__()
        self.inputs = FEATURES[settings.features].size(mission)
        self.normaliser = Normaliser(self.inputs)
        self.net = perceptron(settings, self.inputs, outputs, 0.01, rng)

    def prepare(self, features: Tensor) -> Tensor:
        return self.normaliser.clipping()(features)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.net.forward(inputs)
        return outputs


class Actor(nn.Module):
    """A Gaussian over each drone's action, from that drone's features alone."""

    def __init__(self, settings: CentralPpo, mission: hb.Mission, rng: torch.Generator) -> None:
        super().__init__()
        features = FEATURES[settings.features]
        size, copies = features.size(mission), 1 if settings.share else mission.drones.count
        self.vectors, self.actions = features.vectors, hb.action_size(mission)
        self.normaliser = Normaliser(size)
        self.nets = nn.ModuleList(
            perceptron(settings, size, self.actions + self.vectors, 0.01, rng, settings.layer_norm)
            for _ in range(copies)
        )
        self.log_std = nn.Parameter(torch.full((copies, self.actions), settings.log_std))

    def forward(self, inputs: Tensor, features: Tensor) -> Tensor:
        """The mean action, (..., U, actions), from the features both normalised and raw."""
        first, *others = self.nets
        if others:
            outputs = torch.stack([net(inputs[..., u, :]) for u, net in enumerate(self.nets)], dim=-2)
        else:
            outputs = first.forward(inputs)
        if not self.vectors:
            return outputs
        # The move also gets a blend of the directions among the features.
        vectors = features[..., : 2 * self.vectors].unflatten(-1, (self.vectors, 2))
        blend = (outputs[..., self.actions :, None] * vectors).sum(-2)
        return outputs[..., : self.actions] + nn.functional.pad(blend, (0, self.actions - 2))


class Critic(nn.Module):
    """The normalised value of the team, or of each drone, from all drones' normalised features joined."""

    def __init__(self, settings: CentralPpo, mission: hb.Mission, values: int, rng: torch.Generator) -> None:
        super().__init__()
        size = FEATURES[settings.features].size(mission) * mission.drones.count
        self.net = perceptron(settings, size, values, 1.0, rng, settings.layer_norm)
        self.normaliser = Normaliser(1)

    def forward(self, inputs: Tensor) -> Tensor:
        """(..., U, features) to (..., values)."""
        value: Tensor = self.net.forward(inputs.flatten(-2))
        return value
