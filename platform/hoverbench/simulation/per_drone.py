"""Turns a policy for one drone into a controller."""

from collections.abc import Callable, Sequence
from typing import Any

from hoverbench.components.kinds import Controller
from hoverbench.components.mission import Array, Mission, Rngs
from hoverbench.components.observation import Act, Action, Observation
from hoverbench.scenario.levels import Level
from hoverbench.simulation.agents import Agents, Moves
from hoverbench.simulation.flat import Encoder


def per_drone(
    name: str,
    policy: Callable[[Array], Any],
    *,
    sees: Level = "local",
    encoder: Encoder | None = None,
    moves: Moves = None,
    batched: bool = False,
    data_files: Sequence[str] = (),
) -> type[Controller]:
    """`policy` maps an observation to an action, as in an environment with the same options.

    With `batched`, it is called once a step with one row for each drone of each episode.
    """

    class PerDrone(Controller):
        def start(self, mission: Mission, rngs: Rngs) -> Act:
            agents = Agents(mission, encoder, moves)

            def act(obs: Observation) -> Array | Action:
                features = agents.encode(obs)
                rows = features.reshape(-1, features.shape[2])
                return agents.decode(
                    policy(rows) if batched else [policy(row) for row in rows], len(features)
                )

            return act

    PerDrone.name, PerDrone.sees, PerDrone.__doc__ = name, sees, policy.__doc__
    PerDrone.data_files = data_files
    return PerDrone
