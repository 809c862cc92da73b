"""What a controller sees. B episodes, U drones, N users, K = capacity."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NoReturn

from hoverbench.components.mission import Array
from hoverbench.errors import suggest

Level = Literal["local", "global", "oracle"]
DRONE_ROWS = ("drone_xy_m", "served_xy_m", "served_mask", "battery", "on_air")
_NEEDS = dict.fromkeys(("user_xy_m", "user_active", "server"), "global")
_NEEDS |= dict.fromkeys(("future_xy_m", "future_active"), "oracle")


@dataclass(repr=False, eq=False)
class Observation:
    """Arrays are copies: writing into them does not reach the simulation."""

    step: int  # from 0
    drone_xy_m: Array  # (B, U, 2)
    served_xy_m: Array  # (B, U, K, 2), zero where the mask is false
    served_mask: Array  # (B, U, K)
    battery: Array  # (B, U), from 0 to 1
    on_air: Array  # (B, U), whether the drone flies the coming step
    coverage: Array  # (B,)

    if TYPE_CHECKING:
        # Set at the levels that may see them.
        user_xy_m: Array = ...  # type: ignore[assignment]  # global: (B, N, 2)
        user_active: Array = ...  # type: ignore[assignment]  # global: (B, N)
        server: Array = ...  # type: ignore[assignment]  # global: (B, N), -1 for none
        future_xy_m: Array = ...  # type: ignore[assignment]  # oracle: (B, steps - step, N, 2)
        future_active: Array = ...  # type: ignore[assignment]  # oracle: (B, steps - step, N)
    else:

        def __getattr__(self, name: str) -> NoReturn:
            if name in _NEEDS:
                raise AttributeError(f'obs.{name} is only for controllers with sees = "{_NEEDS[name]}"')
            raise AttributeError(f"an observation has no '{name}'; {suggest(name, vars(self))}")


Act = Callable[[Observation], Array]
