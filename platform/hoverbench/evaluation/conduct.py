"""What a ranking relies on in a controller: it repeats itself, and uses only what it may see."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.components.observation import DRONE_ROWS, Observation
from hoverbench.errors import ContractError
from hoverbench.evaluation.rollout import Pilot, fly
from hoverbench.evaluation.survey import differs
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.world import World

_MOST_STEPS = 240
_MOST_VALUES = 20_000_000  # in one recording
_PAIR = (0, 1)
DEPENDENT = (
    "its result in one episode changed with the other episodes of the batch, which must be independent. "
    "Do not reduce over axis 0, and use rngs[b] for episode b only"
)
UNREPEATABLE = (
    "two runs with the same seeds gave different results. Draw random numbers only from `rngs`, "
    "and keep state inside start(): on the class or module, it leaks between runs"
)


class Recording:
    """What a controller saw in three episodes. Replaying that keeps small differences from snowballing."""

    def __init__(self, world: World, pilot: Pilot) -> None:
        self._world, self._pilot = world, pilot
        self._seen: list[Observation] = []
        episodes, mission = Episodes("validation", range(3)), world.mission
        act = pilot.start(world, episodes)

        def watched(obs: Observation) -> Array:
            self._seen.append(copy.deepcopy(obs))
            return act(obs)

        per_step = len(episodes) * 3 * (mission.drones.count * mission.drones.capacity + mission.users.count)
        steps = max(2, min(_MOST_STEPS, _MOST_VALUES // per_step))
        list(islice(fly(Simulator(world, episodes), watched, pilot), steps))
        self._reference = self.replay(_PAIR)

    def replay(self, indices: Sequence[int], change: Callable[[Observation], None] | None = None) -> Array:
        """A fresh run's moves on these episodes, (B, steps, U, 2)."""
        act, moves = self._pilot.start(self._world, Episodes("validation", indices)), []
        for whole in self._seen:
            obs = copy.copy(whole)
            vars(obs).update(
                {name: value[list(indices)] for name, value in vars(whole).items() if name != "step"}
            )
            if change:
                change(obs)
            moves.append(np.array(act(obs), np.float64))
        return np.stack(moves, axis=1)

    def require_repeatable(self) -> None:
        if differs(self._reference, self.replay(_PAIR)).any():
            raise ContractError(UNREPEATABLE)

    def require_independent(self) -> None:
        """Each episode gets another companion. The batch keeps its size, and so its rounding."""
        for kept, batch in enumerate([(0, 2), (2, 1)]):
            if differs(self._reference[kept], self.replay(batch)[kept]).any():
                raise ContractError(DEPENDENT)

    def require_local(self) -> None:
        """Exchanges some drones' rows between two episodes. The other drones must move as before."""
        drones = np.arange(self._world.mission.drones.count)
        # Any two drones differ in some bit of their index, so these masks part every pair, both ways round.
        for bit in range(int(drones[-1]).bit_length()):
            for changed in (drones >> bit & 1 == 1, drones >> bit & 1 == 0):
                moved = differs(self._reference, self.replay(_PAIR, partial(_exchange, changed)))
                if (culprits := np.argwhere(moved.any((0, 3)) & ~changed)).size:
                    step, drone = culprits[0]
                    raise ContractError(
                        f'it declares sees = "local", but at step {step} the move of drone {drone} changed '
                        "when only other drones' rows did. Use row u alone for drone u, "
                        'or declare sees = "global". '
                        "If it uses `rngs`, draw for every drone at every step, and mask afterwards"
                    )


def require_fair(world: World, pilot: Pilot) -> None:
    recording = Recording(world, pilot)
    recording.require_repeatable()
    recording.require_independent()
    if pilot.controller.sees == "local":
        recording.require_local()


def _exchange(changed: Array, obs: Observation) -> None:
    for name in DRONE_ROWS:
        rows = getattr(obs, name)
        rows[:, changed] = rows[::-1, changed]
    # These are often alike in both episodes, so an exchange would not show their use.
    obs.battery[:, changed] *= 0.5
    obs.on_air[0, changed] ^= True
    obs.drone_xy_m[0, changed] *= 0.9
