"""Training on the network's own flights: each of its moves climbs the slope of the what-if's value."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

import hoverbench as hb
from hoverbench_plugins.attention.flight import Flight
from hoverbench_plugins.attention.network import Refiner
from hoverbench_plugins.learning import torch_tools
from hoverbench_plugins.learning.adam import Adam
from hoverbench_plugins.learning.settings import Refining
from hoverbench_plugins.planning.outlook import Outlook

_PROBE_CELLS = 0.015
_HELD_STEPS = 3  # over which a move must repay its energy
_MOST_PROBED = 8  # drones of a large fleet in one pass
_STEEPEST = 1.0  # loads for each cell; a rare cliff must not drown the other samples


class RefinerTrainer(torch_tools.TorchTrainer):
    def __init__(self, settings: Refining, ground: hb.TrainingGround) -> None:
        self.settings, self.ground = settings, ground
        self.steps_per_update = settings.episodes * ground.mission.steps
        self.rng = torch.Generator().manual_seed(ground.seed)
        with torch_tools.one_thread():
            self.network = Refiner(settings.width, self.rng)
        self.optimiser = Adam(self.network, settings.gradient_norm)
        self.modules = {"network": self.network, "optimiser": self.optimiser}

    def update(self, index: int, progress: float) -> dict[str, float]:
        simulator = self.ground.simulator(
            range(index * self.settings.episodes, (index + 1) * self.settings.episodes)
        )
        total = 0.0
        with torch_tools.one_thread():
            for loss, reward in self.lessons(simulator):
                self.descend(loss, progress)
                total += reward
        return {"train_reward": total}

    def descend(self, loss: Tensor, progress: float) -> None:
        loss.backward()
        self.optimiser.step(self.settings.learning_rate * self.settings.decay(progress))

    def lessons(self, simulator: hb.Simulator) -> Iterator[tuple[Tensor, float]]:
        """Flies the episodes, and gives each step's loss and mean reward."""
        losses: list[Tensor] = []
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=self.rng)))

        def watch(outlook: Outlook, moves: Tensor, goals: hb.Array) -> None:
            losses.append(-(torch.from_numpy(slopes(outlook, goals, rng)) * moves).sum(3).mean())

        flight = Flight(
            self.settings, simulator.mission, rng.spawn(len(simulator.episodes)), self.network, watch
        )
        while not simulator.done:
            outcome = simulator.step(flight.action(simulator.observe("global")))
            yield torch.stack(losses).mean(), float(outcome.reward.mean())
            losses.clear()


def slopes(outlook: Outlook, goals: hb.Array, rng: np.random.Generator) -> hb.Array:
    """How the worth of each goal rises as one drone moves, in a random direction for each, (B, C, U, 2).

    These are differences of the what-if, so they suit any channel, association and objective.
    """
    episodes, count, drones, numbers = goals.shape
    probed = rng.permutation(drones)[:_MOST_PROBED]
    turns = rng.uniform(0, 2 * np.pi, (episodes, count, len(probed)))
    headings = np.stack([np.cos(turns), np.sin(turns)], axis=3)
    shifts_m = np.zeros((episodes, count, len(probed), drones, numbers))
    shifts_m[:, :, np.arange(len(probed)), probed, :2] = _PROBE_CELLS * outlook.cell_m * headings
    probes = np.stack([goals[:, :, None] + shifts_m, goals[:, :, None] - shifts_m], axis=1)
    worth = outlook.scene.reward(probes.reshape(episodes, -1, drones, numbers), _HELD_STEPS)
    ahead, behind = (worth / outlook.scene.user_worth).reshape(probes.shape[:4]).swapaxes(0, 1)
    found = np.zeros((episodes, count, drones, 2), np.float32)
    found[:, :, probed] = (
        headings
        * ((ahead - behind) / (2 * _PROBE_CELLS * outlook.load)).clip(-_STEEPEST, _STEEPEST)[..., None]
    )
    return found
