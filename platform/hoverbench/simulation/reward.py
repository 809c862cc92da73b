"""The last stage of a step: what the objective makes of its facts."""

from collections.abc import Callable
from typing import Any

from hoverbench.components.kinds import Objective
from hoverbench.components.mission import Array
from hoverbench.components.source import is_built_in
from hoverbench.simulation.facts import Step
from hoverbench.simulation.guards import finite, shielded


def vetted_objective(objective: Objective, value: Callable[[Step], Any]) -> Callable[[Step], Array]:
    """It gives finite numbers: (B,) for the team, or (B, U) for each drone."""
    if is_built_in(objective):
        return value
    value = shielded(objective, value)

    def vetted(step: Step) -> Array:
        given = value(step)
        shape = step.on_air.shape if getattr(given, "ndim", 1) > 1 else step.on_air.shape[:1]
        return finite(given, shape, objective, "values (episodes) or (episodes, drones), here")

    return vetted
