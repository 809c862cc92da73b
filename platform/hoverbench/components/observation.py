"""What a controller sees, and what it answers. B episodes, U drones, N users, K = capacity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hoverbench.components.mission import Array
from hoverbench.errors import suggest
from hoverbench.scenario.levels import LEVELS


class Observation:
    """Arrays are copies: writing into them does not reach the simulation."""

    step: int  # from 0
    coverage: Array  # (B,)
    drone_xy_m: Array  # (B, U, 2)
    altitude_m: Array  # (B, U)
    tx_power_dbm: Array  # (B, U)
    battery: Array  # (B, U), from 0 to 1
    on_air: Array  # (B, U), whether the drone flies the coming step
    has_backhaul: Array  # (B, U), whether it had a chain to the base in the last step, or needs none
    served_xy_m: Array  # (B, U, K, 2), zero where the mask is false
    served_mask: Array  # (B, U, K)
    served_sinr: Array  # (B, U, K), as a ratio
    near_user_xy_m: Array  # nearby: (B, U, N, 2), zero where the mask is false
    near_user_mask: Array  # nearby: (B, U, N)
    near_user_served: Array  # nearby: (B, U, N), by any station
    near_drone_xy_m: Array  # nearby: (B, U, U, 2)
    near_drone_mask: Array  # nearby: (B, U, U)
    user_xy_m: Array  # global: (B, N, 2)
    user_active: Array  # global: (B, N)
    server: Array  # global: (B, N), -1 for none
    rate_mbps: Array  # global: (B, N)
    future_xy_m: Array  # oracle: (B, steps - step, N, 2)
    future_active: Array  # oracle: (B, steps - step, N)

    def __init__(
        self, ready: dict[str, Any], visible: Sequence[str], work_out: Callable[[str], Array]
    ) -> None:
        """Visible fields that are not ready are worked out when they are first read."""
        self.__dict__ = ready
        self._visible, self._work_out = visible, work_out

    def has(self, name: str) -> bool:
        return name in self._visible

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._visible:
            return vars(self).setdefault(name, self._work_out(name))
        for level, view in LEVELS.items():
            if name in view.fields:
                sensing = ", in a scenario with drones.sensing_m" if view.needs_sensing else ""
                raise AttributeError(f'obs.{name} is only for controllers with sees = "{level}"{sensing}')
        raise AttributeError(f"an observation has no '{name}'; {suggest(name, self._visible)}")

    def __getstate__(self) -> dict[str, Any]:
        """A copy holds every field, and nothing of the simulator."""
        fields = {name: getattr(self, name) for name in ("step", "coverage", *self._visible)}
        return fields | {"_visible": self._visible}


@dataclass(frozen=True)
class Action:
    """Moves, with targets of shape (B, U). A target is clipped to its range, and held if it is left out."""

    move_m: Array  # (B, U, 2)
    altitude_m: Array | None = None
    tx_power_dbm: Array | None = None


Act = Callable[[Observation], Array | Action]
