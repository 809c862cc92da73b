"""Predicting the users' next positions from those seen so far in the episode."""

import numpy as np

import hoverbench as hb

_CROWD, _LAST, _RECENT, _CLUES = range(4)


class MotionEstimate:
    """A user's next move is a blend of the crowd's mean move, its own last move, and its own recent mean.

    The blend is fitted by least squares as the episode runs, so it finds a common drift among
    random walkers as well as the straight lines of waypoint models.
    """

    def __init__(self, episodes: int, users: int) -> None:
        self._last: hb.Observation | None = None
        self._clues_m = np.zeros((episodes, users, 2, _CLUES))
        # The prior, worth one square metre of evidence: everyone follows the crowd.
        self._gram = np.tile(np.eye(_CLUES), (episodes, 1, 1))
        self._moment = np.tile([1.0, 0, 0], (episodes, 1))

    def predict(self, obs: hb.Observation) -> hb.Array:
        """Call once a step. (B, N, 2)."""
        if last := self._last:
            moves_m, followed = obs.user_xy_m - last.user_xy_m, obs.user_active & last.user_active
            _learn(moves_m, followed, min(obs.step, 5), self._clues_m, self._gram, self._moment)
        self._last = obs
        ridge = 1e-6 * np.trace(self._gram, axis1=1, axis2=2)[:, None, None] * np.eye(_CLUES)
        blend = np.linalg.solve(self._gram + ridge, self._moment[..., None])
        moves_m = self._clues_m.reshape(len(blend), -1, _CLUES) @ blend
        next_xy_m: hb.Array = obs.user_xy_m + moves_m.reshape(obs.user_xy_m.shape).astype(np.float32)
        return next_xy_m


@hb.kernel
def _learn(
    moves_m: hb.Array, followed: hb.Array, memory: int, clues_m: hb.Array, gram: hb.Array, moment: hb.Array
) -> None:
    """Adds this step's moves to the regression, and makes them the next step's clues."""
    for b in range(len(moves_m)):
        count = max(int(followed[b].sum()), 1)
        for axis in range(2):
            crowd_m, sums = 0.0, np.zeros((_CLUES, _CLUES + 1))
            for n in range(moves_m.shape[1]):
                clues, move_m = clues_m[b, n, axis], moves_m[b, n, axis] if followed[b, n] else 0.0
                for i in range(_CLUES if followed[b, n] else 0):
                    sums[i, _CLUES] += clues[i] * move_m
                    for j in range(_CLUES):
                        sums[i, j] += clues[i] * clues[j]
                crowd_m += move_m / count
                clues[_LAST], clues[_RECENT] = move_m, clues[_RECENT] + (move_m - clues[_RECENT]) / memory
            for n in range(moves_m.shape[1]):
                clues_m[b, n, axis, _CROWD] = crowd_m
            for i in range(_CLUES):
                moment[b, i] += sums[i, _CLUES]
                for j in range(_CLUES):
                    gram[b, i, j] += sums[i, j]


@hb.kernel
def mean_by_drone(moves_m: hb.Array, server: hb.Array, drones: int) -> hb.Array:
    """The mean of users' moves (B, N, 2) over those that each drone serves, (B, U, 2)."""
    means_m, load = np.zeros((len(server), drones, 2)), np.zeros((len(server), drones))
    for b in range(len(server)):
        for n, u in enumerate(server[b]):
            if 0 <= u < drones:
                load[b, u] += 1
                for axis in range(2):
                    means_m[b, u, axis] += (moves_m[b, n, axis] - means_m[b, u, axis]) / load[b, u]
    return means_m
