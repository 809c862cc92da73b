import numpy as np

import hoverbench as hb


class RandomWalk(hb.Controller):
    """Move in a uniform direction, by a uniform share of the longest move."""

    name = "random"
    sees = "local"

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Act:
        turns, shares = np.stack(
            [rng.random((2, mission.steps, mission.drones.count)) for rng in rngs], axis=1
        )
        heading = np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], axis=-1)
        moves_m = heading * shares[..., None] * mission.drones.max_move_m
        return lambda obs: moves_m[:, obs.step]
