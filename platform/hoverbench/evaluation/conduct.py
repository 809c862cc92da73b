"""What a ranking relies on in a controller: it repeats itself, and uses only what it may see."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.components.observation import Action, Observation
from hoverbench.errors import ContractError
from hoverbench.evaluation.rollout import Pilot, fly
from hoverbench.evaluation.survey import differs
from hoverbench.scenario.levels import LEVELS
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.world import World

_MOST_STEPS = 240
_MOST_VALUES = 20_000_000  # in one recording
_PAIR = (0, 1)
_DRONE_ROWS = [name for view in LEVELS.values() if view.own_row_only for name in view.fields]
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

        def watched(obs: Observation) -> Array | Action:
            self._seen.append(copy.deepcopy(obs))
            return act(obs)

        per_step = len(episodes) * 3 * (mission.drones.count * mission.drones.capacity + mission.users.count)
        if mission.drones.sensing_m and pilot.controller.sees != "local":
            per_step += (
                len(episodes) * 4 * mission.drones.count * (mission.users.count + mission.drones.count)
            )
        steps = max(2, min(_MOST_STEPS, _MOST_VALUES // per_step))
        list(islice(fly(Simulator(world, episodes), watched, pilot), steps))
        self._reference = self.replay(_PAIR)

    def replay(self, indices: Sequence[int], change: Callable[[Observation], None] | None = None) -> Array:
        """A fresh run's actions on these episodes, (B, steps, U, numbers)."""
        act, moves = self._pilot.start(self._world, Episodes("validation", indices)), []
        for whole in self._seen:
            obs = copy.copy(whole)
            vars(obs).update(
                {
                    name: value[list(indices)]
                    for name, value in vars(whole).items()
                    if isinstance(value, np.ndarray)
                }
            )
            if change:
                change(obs)
            moves.append(_as_numbers(act(obs)))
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
                        f'it declares sees = "{self._pilot.controller.sees}", but at step {step} '
                        f"the move of drone {drone} changed "
                        "when only other drones' rows did. Use row u alone for drone u, "
                        'or declare sees = "global". '
                        "If it uses `rngs`, draw for every drone at every step, and mask afterwards"
                    )


def require_fair(world: World, pilot: Pilot) -> None:
    recording = Recording(world, pilot)
    recording.require_repeatable()
    recording.require_independent()
    if LEVELS[pilot.controller.sees].own_row_only:
        recording.require_local()


def _as_numbers(action: Array | Action) -> Array:
    """The move, altitude and power. What an action leaves out is 0."""
    given = action if isinstance(action, Action) else Action(action)
    targets = [
        np.zeros(np.shape(given.move_m)[:2]) if t is None else t
        for t in (given.altitude_m, given.tx_power_dbm)
    ]
    return np.dstack([np.asarray(part, np.float64) for part in (given.move_m, *targets)])


def _exchange(changed: Array, obs: Observation) -> None:
    for name in filter(obs.has, _DRONE_ROWS):
        rows = getattr(obs, name)
        rows[:, changed] = rows[::-1, changed]
    # These are often alike in both episodes, so an exchange would not show their use.
    obs.battery[:, changed] *= 0.5
    obs.altitude_m[:, changed] *= 0.9
    obs.tx_power_dbm[:, changed] -= 1
    obs.on_air[0, changed] ^= True
    obs.drone_xy_m[0, changed] *= 0.9
