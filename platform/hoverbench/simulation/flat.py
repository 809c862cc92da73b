"""Observations as flat vectors in [0, 1], and actions in [-1, 1], for learning libraries."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.components.observation import Action, Observation
from hoverbench.errors import ContractError
from hoverbench.simulation.jit import kernel

Encoder = Callable[[Mission, Observation], Array]  # to float32 (B, U, features)
_X, _Y, _BATTERY, _COVERAGE, _ON_AIR, _TIME, _USERS = range(7)  # the columns of a drone's own row


def flat_observation(mission: Mission, obs: Observation) -> Array:
    """The drone's own row; then its altitude and power if they can be set; then any nearby or global view."""
    width_m, height_m = mission.area_m
    local = _flat_local(
        obs.drone_xy_m,
        obs.battery,
        obs.on_air,
        obs.served_xy_m,
        obs.served_mask,
        obs.coverage,
        obs.step / mission.steps,
        width_m,
        height_m,
    )
    parts = [local, flat_controls(mission, obs)] if mission.controls else [local]
    if obs.has("server"):
        parts.append(flat_state(mission, obs)[:, None].repeat(local.shape[1], 1))
    elif obs.has("near_user_mask"):
        parts.append(_flat_nearby(mission, obs))
    return np.concatenate(parts, axis=2) if len(parts) > 1 else local


def flat_controls(mission: Mission, obs: Observation) -> Array:
    """Altitude and power as shares of their ranges, where they can be set. (B, U, controls)."""
    shares = np.empty((*obs.on_air.shape, len(mission.controls)), np.float32)
    for k, (name, (low, high)) in enumerate(mission.controls.items()):
        shares[..., k] = (getattr(obs, name) - low) / (high - low or 1)
    return shares


def _flat_nearby(mission: Mission, obs: Observation) -> Array:
    """Each user's x, y, in sight, served; then each drone's x, y, in sight."""
    users = [
        obs.near_user_xy_m / mission.area_m,
        obs.near_user_mask[..., None],
        obs.near_user_served[..., None],
    ]
    drones = [obs.near_drone_xy_m / mission.area_m, obs.near_drone_mask[..., None]]
    rows = [np.concatenate(parts, axis=3).reshape(*obs.on_air.shape, -1) for parts in (users, drones)]
    return np.concatenate(rows, axis=2, dtype=np.float32).clip(0, 1)


def flat_state(mission: Mission, obs: Observation) -> Array:
    """Time gone; each drone's x, y, battery, on air and any controls; each user's x, y, active, served."""
    drones = np.dstack(
        [obs.drone_xy_m / mission.area_m, obs.battery, obs.on_air, flat_controls(mission, obs)]
    )
    users = np.dstack([obs.user_xy_m / mission.area_m, obs.user_active, obs.server >= 0])
    time = np.full((len(drones), 1), obs.step / mission.steps)
    state: Array = np.hstack([time, drones.reshape(len(time), -1), users.reshape(len(time), -1)])
    return state.clip(0, 1).astype(np.float32)


def action_size(mission: Mission) -> int:
    """Two numbers for the move, and one more for each of altitude and power that can be set."""
    return 2 + len(mission.controls)


def moves_from_actions(mission: Mission, actions: Array) -> Array | Action:
    """Actions in [-1, 1]. Any numbers after the move are targets, which span their ranges."""
    numbers = np.asarray(actions).astype(np.float64, order="C")
    if numbers.shape[-1:] == (2,):
        _scale(numbers.ravel(), mission.drones.max_move_m)
        return numbers
    if numbers.shape[-1] != action_size(mission):
        raise ContractError(f"an action must have {action_size(mission)} numbers, not {numbers.shape[-1]}")
    targets = {
        name: low + (high - low) * (numbers[..., k] + 1) / 2
        for k, (name, (low, high)) in enumerate(mission.controls.items(), 2)
    }
    return Action(cast(Array, moves_from_actions(mission, numbers[..., :2])), **targets)


@kernel
def _scale(actions: Array, max_move_m: float) -> None:
    """Into metres, in place. A NaN or infinite action stays so, for the simulator to refuse."""
    for k in range(len(actions)):
        if math.isfinite(actions[k]):
            actions[k] = min(max(actions[k], -1.0), 1.0) * max_move_m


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
    flat = np.empty((episodes, drones, _USERS + 3 * capacity), np.float32)
    for b in range(episodes):
        for u in range(drones):
            row = flat[b, u]
            row[_X], row[_Y] = xy_m[b, u, 0] / width_m, xy_m[b, u, 1] / height_m
            row[_BATTERY], row[_COVERAGE] = battery[b, u], coverage[b]
            row[_ON_AIR], row[_TIME] = on_air[b, u], time
            for k in range(capacity):
                # Recorded users may stray a little outside the area.
                row[_USERS + 2 * k] = min(max(served_xy_m[b, u, k, 0] / width_m, 0.0), 1.0)
                row[_USERS + 2 * k + 1] = min(max(served_xy_m[b, u, k, 1] / height_m, 0.0), 1.0)
                row[_USERS + 2 * capacity + k] = mask[b, u, k]
    return flat
