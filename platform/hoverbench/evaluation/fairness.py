"""Replays of recorded observations, and the test that a `local` controller keeps to its own row."""

import copy
from collections.abc import Iterable
from itertools import islice

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.components.observation import DRONE_ROWS, Observation
from hoverbench.errors import ContractError
from hoverbench.evaluation.rollout import Pilot, fly
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.world import World

_MOST_STEPS = 240
_MOST_VALUES = 20_000_000  # in one recording
UNREPEATABLE = (
    "two runs with the same seeds gave different results. Draw random numbers only from `rngs`, "
    "and keep state inside start(): on the class or module, it leaks between runs"
)


def record(world: World, pilot: Pilot, episodes: Episodes) -> list[Observation]:
    """What the controller sees while it flies, for as many steps as are cheap to keep."""
    seen, act, mission = [], pilot.start(world, episodes), world.mission

    def watched(obs: Observation) -> Array:
        seen.append(copy.deepcopy(obs))
        return act(obs)

    per_step = len(episodes) * 3 * (mission.drones.count * mission.drones.capacity + mission.users.count)
    steps = max(2, min(_MOST_STEPS, _MOST_VALUES // per_step))
    list(islice(fly(Simulator(world, episodes), watched, pilot), steps))
    return seen


def replay(world: World, pilot: Pilot, episodes: Episodes, seen: Iterable[Observation]) -> Array:
    """A fresh run's moves on given observations, (B, steps, U, 2). Small differences cannot snowball."""
    act = pilot.start(world, episodes)
    return np.stack([np.array(act(copy.deepcopy(obs)), np.float64) for obs in seen], axis=1)


def differs(first: Array, second: Array) -> Array:
    """Beyond the rounding of float32 arithmetic."""
    tolerance = 1e-5 * max(float(np.abs(first).max()), 1e-30)
    mask: Array = ~(np.abs(first - second) <= tolerance)
    return mask


def require_local(world: World, pilot: Pilot) -> None:
    """Exchanges some drones' rows between two episodes. The other drones must move as before."""
    episodes, drones = Episodes("validation", range(2)), np.arange(world.mission.drones.count)
    seen = record(world, pilot, episodes)
    moves_m = replay(world, pilot, episodes, seen)
    if differs(moves_m, replay(world, pilot, episodes, seen)).any():
        raise ContractError(UNREPEATABLE)
    # Any two drones differ in some bit of their index, so these masks part every pair, both ways round.
    for bit in range(int(drones[-1]).bit_length()):
        for changed in (drones >> bit & 1 == 1, drones >> bit & 1 == 0):
            moved = differs(
                moves_m, replay(world, pilot, episodes, (_exchanged(obs, changed) for obs in seen))
            )
            if (culprits := np.argwhere(moved.any((0, 3)) & ~changed)).size:
                step, drone = culprits[0]
                raise ContractError(
                    f'it declares sees = "local", but at step {step} the move of drone {drone} changed '
                    "when only "
                    f'other drones\' rows did. Use row u alone for drone u, or declare sees = "global". '
                    "If it uses `rngs`, draw for every drone at every step, and mask afterwards"
                )


def _exchanged(obs: Observation, changed: Array) -> Observation:
    mixed = copy.deepcopy(obs)
    for name in DRONE_ROWS:
        getattr(mixed, name)[:, changed] = getattr(obs, name)[::-1, changed]
    # These are often alike in both episodes, so an exchange would not show their use.
    mixed.battery[:, changed] *= 0.5
    mixed.on_air[0, changed] ^= True
    mixed.drone_xy_m[0, changed] *= 0.9
    return mixed
