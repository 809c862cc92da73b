"""Turns a policy for one drone into a controller."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from hoverbench.components.kinds import Controller
from hoverbench.components.mission import Array, Mission, Rngs
from hoverbench.components.observation import Act, Observation
from hoverbench.errors import ContractError
from hoverbench.simulation.flat import flat_observation, moves_from_actions


def per_drone(
    name: str,
    policy: Callable[[Array], Any],
    *,
    sees: Literal["local", "global"] = "local",
    batched: bool = False,
    data_files: Sequence[str] = (),
) -> type[Controller]:
    """`policy` maps a flat observation of `hb.parallel_env` to its action in [-1, 1]^2.

    With `batched`, it is called once a step with one row for each drone of each episode.
    """

    class PerDrone(Controller):
        def start(self, mission: Mission, rngs: Rngs) -> Act:
            def act(obs: Observation) -> Array:
                flat = flat_observation(mission, obs)
                rows = flat.reshape(-1, flat.shape[2])
                actions = np.asarray(policy(rows) if batched else [policy(row) for row in rows], np.float64)
                if actions.shape != (len(rows), 2):
                    raise ContractError(f"the policy must give 2 numbers a drone, not {actions.shape[1:]}")
                return moves_from_actions(mission, actions.reshape(obs.drone_xy_m.shape))

            return act

    PerDrone.name, PerDrone.sees, PerDrone.__doc__ = name, sees, policy.__doc__
    PerDrone.data_files = data_files
    return PerDrone
