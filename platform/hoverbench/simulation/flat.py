"""Observations as flat vectors in [0, 1], and actions in [-1, 1], for learning libraries."""

from collections.abc import Callable

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.components.observation import Observation
from hoverbench.simulation.jit import kernel

Encoder = Callable[[Mission, Observation], Array]  # to float32 (B, U, features)


def flat_observation(mission: Mission, obs: Observation) -> Array:
    """x, y, battery, coverage, on air, time gone; K served users' x, y; their mask; then any global view."""
    rows = (obs.drone_xy_m, obs.battery, obs.on_air, obs.served_xy_m, obs.served_mask)
    local = _flat_local(*rows, obs.coverage, obs.step / mission.steps, *mission.area_m)
    if "server" not in vars(obs):
        return local
    state = flat_state(mission, obs)
    return np.concatenate([local, state[:, None].repeat(local.shape[1], 1)], axis=2)


def flat_state(mission: Mission, obs: Observation) -> Array:
    """Time gone; each drone's x, y, battery, on air; each user's x, y, active, served. (B, 1 + 4U + 4N)."""
    drones = np.dstack([obs.drone_xy_m / mission.area_m, obs.battery, obs.on_air])
    users = np.dstack([obs.user_xy_m / mission.area_m, obs.user_active, obs.server >= 0])
    time = np.full((len(drones), 1), obs.step / mission.steps)
    state: Array = np.hstack([time, drones.reshape(len(time), -1), users.reshape(len(time), -1)])
    return state.clip(0, 1).astype(np.float32)


def moves_from_actions(mission: Mission, actions: Array) -> Array:
    # An infinite action stays infinite, for the simulator to refuse.
    moves_m: Array = np.minimum(np.maximum(actions, -1.0), 1.0, dtype=np.float64) * mission.drones.max_move_m
    moves_m[np.isinf(actions)] = np.inf
    return moves_m


@kernel
def _flat_local(
    xy_m: Array,
    battery: Array,
    on_air: Array,
    served_xy_m: Array,
    mask: Array,
    coverage: Array,
    time: float,
    width_m: float,
    height_m: float,
) -> Array:
    episodes, drones, capacity = mask.shape
    flat = np.empty((episodes, drones, 6 + 3 * capacity), np.float32)
    for b in range(episodes):
        for u in range(drones):
            row = flat[b, u]
            row[0], row[1], row[2] = xy_m[b, u, 0] / width_m, xy_m[b, u, 1] / height_m, battery[b, u]
            row[3], row[4], row[5] = coverage[b], on_air[b, u], time
            for k in range(capacity):
                # Recorded users may stray a little outside the area.
                row[6 + 2 * k] = min(max(served_xy_m[b, u, k, 0] / width_m, 0.0), 1.0)
                row[7 + 2 * k] = min(max(served_xy_m[b, u, k, 1] / height_m, 0.0), 1.0)
                row[6 + 2 * capacity + k] = mask[b, u, k]
    return flat
