"""Torch plumbing for the learners: one thread, the choice of device, and state as plain arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn

import hoverbench as hb
from hoverbench_plugins.learning.features import Features

Decode = Callable[[hb.Mission, hb.Array], hb.Array | hb.Action]  # a network's actions as the simulator's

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


def as_act(
    mission: hb.Mission,
    features: Features,
    actor: Callable[[torch.Tensor], torch.Tensor],
    decode: Decode = hb.moves_from_actions,
) -> hb.Act:
    """`actor` works in float64: products round differently at each batch size, but far below float32."""

    def act(obs: hb.Observation) -> hb.Array | hb.Action:
        with torch.inference_mode(), one_thread():
            actions = actor(torch.from_numpy(features.encode(mission, obs)).double())
            return decode(mission, actions.float().numpy())

    return act


def as_array(tensor: torch.Tensor) -> hb.Array:
    return tensor.numpy(force=True)


def module_arrays(module: nn.Module, prefix: str) -> hb.Arrays:
    return {f"{prefix}.{name}": as_array(value) for name, value in module.state_dict().items()}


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


class TorchTrainer(hb.Trainer):
    """Saves and restores a trainer whose state is its named modules and one generator."""

    modules: dict[str, nn.Module]  # the first is the policy; the optimisers are among them
    rng: torch.Generator  # on the CPU, so that its state suits any device

    def weights(self) -> hb.Arrays:
        name, policy = next(iter(self.modules.items()))
        return module_arrays(policy, name)

    def state(self) -> hb.Arrays:
        state = {"rng": self.rng.get_state().numpy()}
        for name, module in self.modules.items():
            state |= module_arrays(module, name)
        return state

    def restore(self, state: hb.Arrays) -> None:
        for name, module in self.modules.items():
            load_module(module, name, state)
        self.rng.set_state(torch.tensor(state["rng"]))
