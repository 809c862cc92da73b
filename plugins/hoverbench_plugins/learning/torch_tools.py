"""Torch plumbing for both learners: one thread, the choice of device, and state as plain arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn

import hoverbench as hb
from hoverbench_plugins.learning.features import Features

# Below this many multiply-adds in a minibatch's forward pass, a CPU core takes about a millisecond,
# which is what launching the kernels of one gradient step costs on a GPU.
_GPU_WORTH = 100_000_000


@contextmanager
def one_thread() -> Iterator[None]:
    """Results repeat bit for bit only at a fixed thread count. Seeds run in parallel instead."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def pick_device(choice: str, rows: int, width: int, depth: int) -> torch.device:
    if choice == "auto":
        large = rows * width * width * (depth - 1) >= _GPU_WORTH
        choice = "cuda" if large and torch.cuda.is_available() else "cpu"
    return torch.device(choice)


def as_act(mission: hb.Mission, features: Features, actor: Callable[[torch.Tensor], torch.Tensor]) -> hb.Act:
    """`actor` works in float64: products round differently at each batch size, but far below float32."""

    def act(obs: hb.Observation) -> hb.Array | hb.Action:
        with torch.no_grad(), one_thread():
            actions = actor(torch.from_numpy(features.encode(mission, obs)).double())
            return hb.moves_from_actions(mission, actions.float().numpy())

    return act


def module_arrays(module: nn.Module, prefix: str) -> hb.Arrays:
    return {f"{prefix}.{name}": value.cpu().numpy() for name, value in module.state_dict().items()}


def load_module(module: nn.Module, prefix: str, arrays: hb.Arrays) -> None:
    saved = {
        name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")
    }
    needed = {name: tuple(value.shape) for name, value in module.state_dict().items()}
    for name in sorted(saved.keys() | needed.keys()):
        found = saved[name].shape if name in saved else None
        if found != needed.get(name):
            raise hb.InputError(
                f"the saved network is incompatible with this scenario and these parameters: "
                f"{name} is {found or 'absent'} there, and must be {needed.get(name) or 'absent'} here"
            )
    module.load_state_dict({name: torch.tensor(array) for name, array in saved.items()})


def optimiser_arrays(optimiser: torch.optim.Optimizer) -> hb.Arrays:
    return {
        f"optimiser.{index}.{name}": value.cpu().numpy()
        for index, moments in optimiser.state_dict()["state"].items()
        for name, value in moments.items()
    }


def load_optimiser(optimiser: torch.optim.Optimizer, arrays: hb.Arrays) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        if key.startswith("optimiser."):
            _, index, name = key.split(".")
            state.setdefault(int(index), {})[name] = torch.tensor(array)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
