"""Remakes the weights of `pretrained`: python -m hoverbench_plugins.attention.pretrain OUT.safetensors"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

import hoverbench as hb
from hoverbench_plugins.attention.trainer import RefinerTrainer
from hoverbench_plugins.attention.variety import draw_settings
from hoverbench_plugins.controllers.attention import Attention
from hoverbench_plugins.learning import torch_tools

_SCENARIOS, _EPISODES = 4, 4  # in each gradient step


def pretrain(gradient_steps: int, seed: int = 0) -> hb.Arrays:
    rng, settings = np.random.default_rng(seed), Attention(learning_rate=3e-3, rivals=1)
    trainer = RefinerTrainer(settings, hb.TrainingGround(hb.load_world("paper", draw_settings(rng, 1)), seed))

    def losses() -> Iterator[Tensor]:
        """Missions differ in length, so the scenarios of one gradient step are at different stages."""
        while True:
            world = hb.load_world("paper", draw_settings(rng, int(rng.integers(10, 40))))
            for loss, _ in trainer.lessons(hb.TrainingGround(world, seed).simulator(range(_EPISODES))):
                yield loss

    streams = [losses() for _ in range(_SCENARIOS)]
    with torch_tools.one_thread():
        for step, found in enumerate(islice(zip(*streams, strict=True), gradient_steps)):
            trainer.descend(torch.stack(found).mean(), step / gradient_steps)
    return trainer.weights()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--gradient-steps", type=int, default=20_000)
    arguments = parser.parse_args()
    safetensors.numpy.save_file(pretrain(arguments.gradient_steps), arguments.out)
