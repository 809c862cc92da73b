"""What association rules, objectives and metrics may know of the steps before."""

from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.errors import ContractError


class History(dict[str, Array]):
    """Arrays of shape (B, N), by name. It keeps only what the components declare that they read."""

    def __missing__(self, name: str) -> NoReturn:
        raise ContractError(f"{name} was read by a component whose `history` leaves it out")

    @classmethod
    def blank(cls, names: Iterable[str], shape: tuple[int, int]) -> "History":
        totals = {name: np.zeros(shape) for name in names}
        return cls(totals, previous_server=np.full(shape, -1, np.int32))

    def total(self, name: str, service: Any, duration_s: float) -> Array:
        """With this much more time of the given service, which has `server`, `active` and `rate_mbps`."""
        if name == "served_s":
            each_second = service.server >= 0
        else:
            each_second = service.active if name == "active_s" else service.rate_mbps
        total: Array = self[name] + each_second * duration_s
        return total

    def after(self, service: Any, duration_s: float) -> "History":
        later = History()
        for name in self:
            if name == "previous_server":
                later[name] = service.server
            elif name == "previous_rate_mbps":
                later[name] = service.rate_mbps
            else:
                later[name] = self.total(name, service, duration_s)
        return later

    def rows(self, index: Array) -> "History":
        return History({name: array[index] for name, array in self.items()})


def remembered(name: str) -> Any:
    """A property for a class that has a `_history`."""
    return property(lambda facts: facts._history[name])
