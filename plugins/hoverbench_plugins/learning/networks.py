"""The perceptron and running normaliser of every learner, and MAPPO's actor and critic."""

import math

import torch
from torch import Tensor, nn

import hoverbench as hb
from hoverbench_plugins.learning.features import FEATURES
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

    def restore(self, normalised: Tensor) -> Tensor:
        return normalised * self.deviation + self.mean


def linear(inputs: int, outputs: int, gain: float, rng: torch.Generator) -> nn.Linear:
    with torch.random.fork_rng(devices=[]):  # the default initialisation draws from the global generator
        layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain, rng)
    nn.init.zeros_(layer.bias)
    return layer


def perceptron(
    settings: Perceptrons,
    inputs: int,
    outputs: int,
    gain: float,
    rng: torch.Generator,
    layer_norm: bool = False,
) -> nn.Sequential:
    def normalising(size: int) -> list[nn.Module]:
        return [nn.LayerNorm(size)] if layer_norm else []

    layers: list[nn.Module] = []
    for size in [inputs] + [settings.width] * (settings.depth - 1):
        layers += normalising(size)
        layers += [linear(size, settings.width, math.sqrt(2), rng), nn.ReLU(inplace=True)]
    layers += normalising(settings.width)
    return nn.Sequential(*layers, linear(settings.width, outputs, gain, rng))


class DroneNet(nn.Module):
    """One perceptron for every drone, with the normaliser of its features."""

    def __init__(
        self, settings: Perceptrons, mission: hb.Mission, outputs: int, rng: torch.Generator
    ) -> None:
        super().__init__()
        self.inputs = FEATURES[settings.features].size(mission)
        self.normaliser, self.net = (
            Normaliser(self.inputs),
            perceptron(settings, self.inputs, outputs, 0.01, rng),
        )

    def prepare(self, features: Tensor) -> Tensor:
        inputs: Tensor = self.normaliser(features).clamp(-10, 10)
        return inputs

    def forward(self, inputs: Tensor) -> Tensor:
        return by_row(self.net, inputs)


def by_row(net: nn.Module, inputs: Tensor) -> Tensor:
    """As a plain matrix: on more axes, each in-place ReLU costs the backward pass three copies."""
    outputs: Tensor = net(inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])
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

    def prepare(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The normalised features, and the raw vectors among them as (..., vectors, 2)."""
        vectors = features[..., : 2 * self.vectors].reshape(*features.shape[:-1], self.vectors, 2)
        return self.normaliser(features).clamp(-10, 10), vectors

    def forward(self, inputs: Tensor, vectors: Tensor) -> Tensor:
        """The mean action, (..., U, actions): a free part, and for the move also a blend of the vectors."""
        if len(self.nets) == 1:
            outputs = by_row(self.nets[0], inputs)
        else:
            outputs = torch.stack([net(inputs[..., u, :]) for u, net in enumerate(self.nets)], dim=-2)
        if not self.vectors:
            return outputs
        blend = (outputs[..., self.actions :, None] * vectors).sum(-2)
        return outputs[..., : self.actions] + nn.functional.pad(blend, (0, self.actions - 2))

    def log_density(self, mean: Tensor, actions: Tensor) -> Tensor:
        """Less a constant, which cancels in PPO's ratio."""
        return -(0.5 * ((actions - mean) * (-self.log_std).exp()).square() + self.log_std).sum(-1)


class Critic(nn.Module):
    """The normalised value of the team, or of each drone, from all drones' normalised features joined."""

    def __init__(self, settings: CentralPpo, mission: hb.Mission, values: int, rng: torch.Generator) -> None:
        super().__init__()
        size = FEATURES[settings.features].size(mission) * mission.drones.count
        self.net = perceptron(settings, size, values, 1.0, rng, settings.layer_norm)
        self.normaliser = Normaliser(1)

    def forward(self, inputs: Tensor) -> Tensor:
        """(..., U, features) to (..., values)."""
        value: Tensor = self.net(inputs.flatten(-2))
        return value
