"""Flying training episodes with a network's exploring actions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import hoverbench as hb
from hoverbench_plugins.learning.features import Features
from hoverbench_plugins.learning.torch_tools import Decode, as_array


class Experience(NamedTuple):
    """T steps of B episodes."""

    features: Tensor  # (T, B, U, F)
    actions: Tensor  # (T, B, U, A)
    rewards: Tensor  # (T, B, U) if the objective rewards each drone, and otherwise (T, B, 1)


def collect(
    simulator: hb.Simulator,
    sees: hb.Level,
    features: Features,
    explore: Callable[[int, Tensor], Tensor],
    device: torch.device,
    decode: Decode = hb.moves_from_actions,
) -> Experience:
    """`explore` gives the actions for a step and its features."""
    mission, seen, actions, rewards = simulator.mission, [], [], []
    with torch.no_grad():
        for step in range(mission.steps):
            seen.append(torch.from_numpy(features.encode(mission, simulator.observe(sees))).to(device))
            with torch.inference_mode():  # not around the simulator, whose plugins may use autograd
                actions.append(explore(step, seen[-1]))
                # A diverged network must end as a NaN in training, not as a bad move.
                finite = as_array(actions[-1].nan_to_num())
            outcome = simulator.step(decode(mission, finite))
            rewards.append(_own_rewards(outcome))
    return Experience(
        torch.stack(seen), torch.stack(actions), torch.from_numpy(np.array(rewards, np.float32)).to(device)
    )


def rewards_per_step(ground: hb.TrainingGround) -> int:
    simulator = ground.simulator([0])
    return int(_own_rewards(simulator.step(np.zeros_like(simulator.drone_xy_m))).shape[1])


def _own_rewards(outcome: hb.Outcome) -> hb.Array:
    return outcome.reward[:, None] if outcome.drone_reward is None else outcome.drone_reward
