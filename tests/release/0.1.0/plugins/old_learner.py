import numpy as np
from pydantic import Field

import hoverbench as hb

EPISODES = 32


def moves_m(mission, matrix, obs):
    """A linear policy. `matrix` is (5, 2), or one for each episode."""
    served = obs.served_mask.sum(2, keepdims=True)
    offsets_m = (obs.served_xy_m - obs.drone_xy_m[:, :, None]) * obs.served_mask[..., None]
    to_middle = np.tanh(offsets_m.sum(2) / served.clip(1) / max(mission.drones.max_move_m, 1))
    features = np.dstack([to_middle, obs.drone_xy_m / mission.area_m - 0.5, served / mission.drones.capacity])
    return hb.moves_from_actions(mission, features @ matrix)


class EvolutionStrategy(hb.Trainer):
    """Tries opposite changes to the matrix on the same episodes, and steps towards the better ones."""

    def __init__(self, settings, ground):
        self.settings, self.ground = settings, ground
        self.steps_per_update = 2 * EPISODES * ground.mission.steps
        self.matrix = np.zeros((5, 2))

    def fly(self, matrices, episodes):
        simulator, reward = self.ground.simulator(episodes), 0
        while not simulator.done:
            reward += simulator.step(moves_m(self.ground.mission, matrices, simulator.observe("local"))).reward
        return reward

    def update(self, index, progress):
        # Seeded by the update, so a checkpoint needs no generator state.
        changes = np.random.default_rng([self.ground.seed, index]).normal(0, self.settings.noise, (EPISODES, 5, 2))
        episodes = range(index * EPISODES, (index + 1) * EPISODES)
        up, down = self.fly(self.matrix + changes, episodes), self.fly(self.matrix - changes, episodes)
        gains = (up - down) / (np.abs(up - down).mean() + 1e-9)
        self.matrix = self.matrix + (1 - progress) * (gains[:, None, None] * changes).mean(0)
        return {"train_reward": (up + down).mean() / 2}

    def weights(self):
        return {"matrix": self.matrix}

    def state(self):
        return self.weights()

    def restore(self, state):
        self.matrix = state["matrix"]


class OldLearner(hb.Learner):
    """A linear policy, trained by an evolution strategy."""

    name = "old-learner"
    sees = "local"

    noise: float = Field(0.1, gt=0)
    """Deviation of the changes that are tried."""

    def trainer(self, ground):
        return EvolutionStrategy(self, ground)

    def policy(self, mission, weights, rngs):
        return lambda obs: moves_m(mission, weights["matrix"], obs)


@hb.hookimpl
def hoverbench_controllers():
    return [OldLearner]
