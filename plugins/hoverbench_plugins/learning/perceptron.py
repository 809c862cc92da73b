"""The multi-layer perceptron of every learner."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from hoverbench_plugins.learning.settings import Perceptrons

# Torch's usual library leaves AVX-512 unused on AMD's processors, where oneDNN multiplies twice as fast.
_HAS_WIDE_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
_ONEDNN_WORTH = 2_000_000  # multiply-adds, below which its set-up costs more than it saves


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
        layers += [linear(size, settings.width, math.sqrt(2), rng), nn.ReLU()]
    layers += [*normalising(settings.width), linear(settings.width, outputs, gain, rng)]
    return nn.Sequential(*layers) if layer_norm else ReluPerceptron(layers)


class ReluPerceptron(nn.Sequential):
    """Linear layers with ReLUs between them. To autograd it is one operation, which is a fifth quicker.

    Its backward pass adds to the parameters' gradients itself, so `torch.autograd.grad` cannot ask for those.
    """

    def __init__(self, layers: Iterable[nn.Module]) -> None:
        super().__init__(*layers)
        self._linears: list[tuple[Tensor, Tensor]] = [
            (layer.weight, layer.bias) for layer in self if isinstance(layer, nn.Linear)
        ]

    def forward(self, inputs: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return _activations(inputs, self._linears)[-1]
        first_weight, _ = self._linears[0]  # tells autograd whether the network learns
        outputs: Tensor = _Pass.apply(inputs, first_weight, self._linears)  # type: ignore[no-untyped-call]
        return outputs


def _activations(inputs: Tensor, linears: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
    """The inputs, then each layer's outputs."""
    found = [inputs]
    for weight, bias in linears[:-1]:
        found.append(_product(found[-1], weight, bias, relu=True))
    weight, bias = linears[-1]
    return [*found, _product(found[-1], weight, bias)]


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, _: Tensor, linears: list[tuple[Tensor, Tensor]]) -> Tensor:
        *context.activations, outputs = _activations(inputs.flatten(0, -2), linears)
        context.linears, context.leading_shape = linears, inputs.shape[:-1]
        return outputs.view(*context.leading_shape, -1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, None, None]:
        inputs_need_gradient, learns, _ = context.needs_input_grad
        gradient = gradient.flatten(0, -2)
        for depth in reversed(range(len(context.linears))):
            (weight, bias), given = context.linears[depth], context.activations.pop()
            if learns:
                _gradient_of(weight).addmm_(gradient.T, given)
                _gradient_of(bias).add_(gradient.sum(0))
            if depth > 0:  # through the ReLU, into its own memory, which is still in the cache
                gradient = _through_relu(_product(gradient, weight.T), given, 0, grad_input=given)
            elif inputs_need_gradient:
                return (gradient @ weight).view(*context.leading_shape, -1), None, None
        return None, None, None


def _gradient_of(parameter: Tensor) -> Tensor:
    if parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad


_through_relu = torch.ops.aten.threshold_backward.grad_input


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    is_large = rows.numel() * weight.shape[0] >= _ONEDNN_WORTH
    if is_large and _HAS_WIDE_ONEDNN and rows.is_cpu and rows.dtype == torch.float32:
        fused: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, weight, bias, "relu" if relu else "none", [], ""
        )
        return fused
    outputs = nn.functional.linear(rows, weight, bias)
    return outputs.relu_() if relu else outputs
