"""A network that improves a placement. It depends on no order, count, scale or compass direction."""

import math

import torch
from torch import Tensor, nn

from hoverbench_plugins.attention.links import CONTEXT, PARTS, RELATIONS, USER_FEATURES
from hoverbench_plugins.learning.perceptron import linear

SETTINGS = 3  # of the scenario, which every drone is told
_GATES, _GATE_WIDTH, _MESSAGES = 4, 16, 2
_POOLS = RELATIONS * _GATES
ANCHORS = 2  # places to which each drone is shown the way: where it really is, and its k-means centre
_VECTORS = _POOLS + ANCHORS


class Refiner(nn.Module):
    """Each drone pools the users through learned gates, hears its neighbours, and blends directions."""

    def __init__(self, width: int, rng: torch.Generator) -> None:
        super().__init__()
        self.user_layer = linear(USER_FEATURES, _GATE_WIDTH, 2.5, rng)
        self.gate_layer = linear(_GATE_WIDTH, _POOLS, 1.5, rng)
        self.drone_layer = linear(_POOLS + 3 * _VECTORS + CONTEXT + SETTINGS, width, math.sqrt(2), rng)
        self.hearing_layer = linear(2 * width, width, math.sqrt(2), rng)
        self.message_layer = linear(width, _MESSAGES, 1.0, rng)
        self.blend_layer = linear(width, _VECTORS + _MESSAGES + 1, 0.01, rng)

    def forward(
        self, users: Tensor, links: Tensor, drones: Tensor, places: Tensor, anchors: Tensor, load: float
    ) -> Tensor:
        """Moves (B, U, 2) from `places`. `anchors` is (B, U, ANCHORS, 2). All are in cells."""
        vectors, masses = self._pool(users, links, load)
        vectors = torch.cat([vectors, _squashed(anchors - places[:, :, None])], dim=2)
        lengths = (vectors.square().sum(3) + 1e-6).sqrt()
        headings = vectors / (lengths[..., None] + 0.02)
        # Whether each direction agrees with the leading ones of two relations.
        agreement = (headings @ headings[:, :, [0, _GATES]].transpose(2, 3)).flatten(2)
        own = self.drone_layer(torch.cat([masses, 4 * lengths, agreement, drones], dim=2)).relu()

        offsets = places[:, None] - places[:, :, None]
        closeness = (1 + 2 * offsets.square().sum(3)) ** -2 * (1 - torch.eye(places.shape[1]))
        attention = closeness / (closeness.sum(2, keepdim=True) + 0.1)
        heard = own + self.hearing_layer(torch.cat([own, attention @ own], dim=2)).relu()
        pulls = torch.einsum("buvx,bvm->bumx", attention[..., None] * offsets, self.message_layer(own).tanh())
        blend = 0.2 * self.blend_layer(heard)
        moves = (blend[..., :-1, None] * torch.cat([vectors, pulls], dim=2)).sum(2)
        together: Tensor = moves + 5 * blend[..., -1:] * (attention @ moves)
        return together

    def _pool(self, users: Tensor, links: Tensor, load: float) -> tuple[Tensor, Tensor]:
        """Mean directions (B, U, pools, 2), and how many users each pool holds, (B, U, pools)."""
        hidden = _along_users(self.user_layer, users).relu_()
        gates = _along_users(self.gate_layer, hidden).sigmoid_().unflatten(1, (RELATIONS, _GATES))
        sums = (links @ gates.transpose(2, 3)).unflatten(2, (-1, PARTS)).permute(0, 2, 1, 4, 3).flatten(
            2, 3
        ) / load
        masses = sums[..., -1]
        return _squashed(sums[..., :-1] / (masses[..., None] + 0.05)), masses / (masses + 0.2)


def _along_users(layer: nn.Linear, values: Tensor) -> Tensor:
    """The layer on (B, features, N), which keeps the long axis innermost."""
    return torch.baddbmm(layer.bias[:, None], layer.weight.expand(len(values), -1, -1), values)


def _squashed(vectors: Tensor) -> Tensor:
    return vectors / (vectors.square().sum(-1, keepdim=True) + 1).sqrt()
