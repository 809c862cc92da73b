"""Drones as learning libraries see them: a flat observation in, and a flat or discrete action out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hoverbench import limits
from hoverbench.components.mission import Array, Mission
from hoverbench.components.observation import Action, Observation
from hoverbench.errors import ContractError, InputError
from hoverbench.simulation.flat import Encoder, action_size, flat_observation, moves_from_actions
from hoverbench.simulation.motion import nearest_move

Moves = int | Sequence[Sequence[float]] | Array | None  # a number of directions, or each [dx, dy] in metres


def discrete_moves(mission: Mission, moves: int | Sequence[Sequence[float]] | Array) -> Array:
    """(choices, 2) in metres. A number K gives a hover, then K longest moves anticlockwise from +x."""
    if isinstance(moves, int | np.integer):
        if not 1 <= moves <= limits.MOVES:
            raise InputError(f"moves must be from 1 to the limit of {limits.MOVES:,}, not {moves}")
        turns = 2 * np.pi * np.arange(moves) / moves
        headings = np.column_stack([np.cos(turns), np.sin(turns)]).round(15)
        return np.vstack([[0, 0], headings * mission.drones.max_move_m])
    try:
        choices_m = np.array(moves, np.float64)
    except (TypeError, ValueError):
        choices_m = np.empty(0)
    if (
        choices_m.shape[1:] != (2,)
        or not 1 <= len(choices_m) <= limits.MOVES
        or not np.isfinite(choices_m).all()
    ):
        raise InputError(f"moves must be a number of directions or a list of [dx, dy], not {moves!r:.60}")
    return choices_m


class Agents:
    def __init__(self, mission: Mission, encoder: Encoder | None = None, moves: Moves = None) -> None:
        self._mission, self._encoder = mission, encoder
        self._drones, self._action_size = mission.drones.count, action_size(mission)
        self.choices_m = None if moves is None else discrete_moves(mission, moves)

    def encode(self, obs: Observation) -> Array:
        """Float32, (B, U, features)."""
        if self._encoder is None:
            return flat_observation(self._mission, obs)
        features = np.array(self._encoder(self._mission, obs), np.float32)
        if features.shape[:-1] != obs.on_air.shape:
            raise ContractError(
                f"the encoder must give (episodes, drones, features), starting {obs.on_air.shape}, not "
                f"{features.shape}"
            )
        return features

    def decode(self, actions: Any, episodes: int) -> Array | Action:
        """`actions` has a row for each drone of each episode."""
        given, shape = np.asarray(actions), (episodes, self._drones)
        rows = episodes * self._drones
        if self.choices_m is None:
            if given.shape != (rows, self._action_size) and given.shape != (rows, 2):
                raise ContractError(
                    f"actions must have the shape {(rows, self._action_size)}, a row for each "
                    f"drone of each episode, not {given.shape}; discrete actions need the option `moves`"
                )
            return moves_from_actions(self._mission, given.reshape(episodes, self._drones, -1))
        count = len(self.choices_m)
        if given.size != rows or not np.isin(given, np.arange(count)).all():
            raise ContractError(
                f"actions must be one whole number from 0 to {count - 1} for each of {rows} drones"
            )
        moves_m: Array = self.choices_m[given.reshape(shape).astype(np.intp)]
        return moves_m

    def actions_for(self, ordered: Array | Action, obs: Observation) -> Array:
        """The rows of actions that come nearest to what a controller ordered."""
        action = ordered if isinstance(ordered, Action) else Action(ordered)
        moves_m, longest_m = np.reshape(action.move_m, (-1, 2)), self._mission.drones.max_move_m or 1.0
        shares = moves_m / np.maximum(np.linalg.norm(moves_m, axis=1, keepdims=True), longest_m)
        if self.choices_m is not None:
            return nearest_move(shares * longest_m, self.choices_m)
        columns = [shares]
        for name, (low, high) in self._mission.controls.items():
            target = getattr(obs if getattr(action, name) is None else action, name)
            columns.append(2 * (np.reshape(target, (-1, 1)) - low) / (high - low or 1) - 1)
        return np.hstack(columns).clip(-1, 1)
