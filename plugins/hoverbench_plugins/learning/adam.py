"""Adam (Kingma and Ba 2015) with gradient clipping, on a network's parameters laid end to end.

On networks this small, torch's own spends most of its time on visiting each tensor, and a second on imports.
"""

import math

import torch
from torch import Tensor, nn

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-5


class Adam(nn.Module):
    """It is a module so that it is saved like a network. Make it once the network is on its device."""

    steps: Tensor
    mean: Tensor
    square: Tensor

    def __init__(self, network: nn.Module, gradient_norm: float = math.inf) -> None:
        super().__init__()
        parameters = list(network.parameters())
        self._gradient_norm = gradient_norm
        # The network's parameters and their gradients become views of these two.
        self.values = nn.utils.parameters_to_vector(parameters).detach()
        self.values.grad = self._gradient = torch.zeros_like(self.values)
        sizes = [parameter.numel() for parameter in parameters]
        views = zip(parameters, self.values.split(sizes), self._gradient.split(sizes), strict=True)
        for parameter, values, gradient in views:
            parameter.data, parameter.grad = values.view_as(parameter), gradient.view_as(parameter)
        self.register_buffer("steps", torch.tensor(0))
        self.register_buffer("mean", torch.zeros_like(self.values))
        self.register_buffer("square", torch.zeros_like(self.values))

    def step(self, rate: float) -> None:
        """Descends the gradient that `backward` has left, and clears it."""
        gradient, steps = self._gradient, int(self.steps.add_(1))
        length = math.sqrt(gradient.dot(gradient))
        if length > self._gradient_norm:
            gradient *= self._gradient_norm / length
        self.mean.lerp_(gradient, 1 - _MEAN_DECAY)
        self.square.lerp_(gradient.square_(), 1 - _SQUARE_DECAY)
        mean_bias, root_bias = 1 - _MEAN_DECAY**steps, math.sqrt(1 - _SQUARE_DECAY**steps)
        spread = self.square.sqrt().add_(_EPSILON * root_bias)
        self.values.addcdiv_(self.mean, spread, value=-rate * root_bias / mean_bias)
        gradient.zero_()
