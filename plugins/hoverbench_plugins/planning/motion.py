"""Predicting the users' next positions from those seen so far in the episode."""

import numpy as np

import hoverbench as hb


class MotionEstimate:
    """A user's next move is a blend of the crowd's mean move, its own last move, and its own recent mean.

    The blend is fitted by least squares as the episode runs, so it finds a common drift among
    random walkers as well as the straight lines of waypoint models.
    """

    def __init__(self, episodes: int, users: int) -> None:
        self._last: hb.Observation | None = None
        self._clues_m = np.zeros((episodes, 3, users, 2))
        # The prior, worth one square metre of evidence: everyone follows the crowd.
        self._gram, self._moment = np.tile(np.eye(3), (episodes, 1, 1)), np.tile([1.0, 0, 0], (episodes, 1))

    def predict(self, obs: hb.Observation) -> hb.Array:
        """Call once a step. (B, N, 2)."""
        if self._last is not None:
            self._learn(self._last, obs)
        self._last = obs
        ridge = 1e-6 * np.trace(self._gram, axis1=1, axis2=2)[:, None, None] * np.eye(3)
        blend = np.linalg.solve(self._gram + ridge, self._moment[..., None])[..., None]
        next_xy_m: hb.Array = obs.user_xy_m + (blend * self._clues_m).sum(1)
        return next_xy_m.astype(np.float32)

    def _learn(self, last: hb.Observation, obs: hb.Observation) -> None:
        followed = (obs.user_active & last.user_active)[..., None]
        move_m = (obs.user_xy_m - last.user_xy_m) * followed.astype(np.float64)
        clues_m = (self._clues_m * followed[:, None]).reshape(len(move_m), 3, -1)
        self._gram += (clues_m[:, :, None] * clues_m[:, None]).sum(3)
        self._moment += (clues_m * move_m.reshape(len(move_m), 1, -1)).sum(2)
        self._clues_m[:, 0] = (move_m.sum(1) / followed.sum(1).clip(1))[:, None]
        self._clues_m[:, 1] = move_m
        self._clues_m[:, 2] += (move_m - self._clues_m[:, 2]) / min(obs.step, 5)
