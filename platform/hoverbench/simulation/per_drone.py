"""Turns a policy for one drone into a controller."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hoverbench.components.kinds import Controller
from hoverbench.components.mission import Array, Mission, Rngs
from hoverbench.components.observation import Act, Action, Observation
from hoverbench.errors import ContractError
from hoverbench.scenario.levels import Level
from hoverbench.simulation.flat import action_size, flat_observation, moves_from_actions


def per_drone(
    name: str,
    policy: Callable[[Array], Any],
    *,
    sees: Level = "local",
    batched: bool = False,
    data_files: Sequence[str] = (),
) -> type[Controller]:
    """`policy` maps a flat observation of `hb.parallel_env` to its action in [-1, 1].

    With `batched`, it is called once a step with one row for each drone of each episode.
    """

    class PerDrone(Controller):
        def start(self, mission: Mission, rngs: Rngs) -> Act:
            def act(obs: Observation) -> Array | Action:
                flat = flat_observation(mission, obs)
                rows = flat.reshape(-1, flat.shape[2])
                actions = np.asarray(policy(rows) if batched else [policy(row) for row in rows], np.float64)
                if actions.shape not in [(len(rows), 2), (len(rows), action_size(mission))]:
                    raise ContractError(
                        f"the policy must give {action_size(mission)} numbers a drone, not "
                        f"{actions.shape[1:]}"
                    )
                return moves_from_actions(mission, actions.reshape(*obs.on_air.shape, -1))

            return act

    PerDrone.name, PerDrone.sees, PerDrone.__doc__ = name, sees, policy.__doc__
    PerDrone.data_files = data_files
    return PerDrone
