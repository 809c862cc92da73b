"""The four kinds of component. Their fields are their YAML parameters."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from hoverbench.components.mission import Array, Links, Mission, Rngs, Tracks
from hoverbench.components.observation import Act, Level
from hoverbench.scenario.parameters import Parameters


class Component(Parameters):
    name: ClassVar[str]
    kind: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when a model's results change, to start new leaderboards
    example: ClassVar[dict[str, Any]] = {}  # parameters with which `hoverbench check` tries it
    data_files: ClassVar[
        Sequence[str]
    ] = ()  # names or patterns of the files that it opens, from its own folder

    def check(self, mission: Mission) -> None:
        """Raise `hb.InputError` to refuse a mission, before anything runs."""


class Mobility(Component):
    kind = "mobility"
    same_every_episode: ClassVar[bool] = False

    @abstractmethod
    def start(self, mission: Mission, rngs: Rngs) -> Tracks:
        """The whole tracks of one episode for each generator. They never depend on the drones."""

    def user_count(self) -> int | None:
        """The number of users, for a model that brings its own."""
        return None


def gain_from_db(loss_db: Array) -> Array:
    """Received over transmitted power."""
    gain: Array = np.exp(np.multiply(loss_db, -math.log(10) / 10))
    return gain


class Channel(Component):
    kind = "channel"

    @abstractmethod
    def loss_db(self, mission: Mission, links: Links) -> Array:
        """The mean loss of each link, (B, U, N)."""

    def gain(self, mission: Mission, links: Links) -> Array:
        """The mean loss as a power ratio. Override it only where that form is cheaper."""
        return gain_from_db(self.loss_db(mission, links))

    def start(self, mission: Mission, rngs: Rngs) -> Callable[[Links], Array]:
        """A function called once a step for the links' power ratios. Override it to add randomness."""
        return lambda links: self.gain(mission, links)


class Energy(Component):
    kind = "energy"

    @abstractmethod
    def level_power_w(self, mission: Mission, airspeed_mps: Array) -> Array:
        """Power in level flight, in the shape of `airspeed_mps`. Zero airspeed is a hover in still air."""

    @abstractmethod
    def climb_power_w(self, mission: Mission) -> float:
        """Power in a vertical climb at `mission.drones.climb_mps`."""


class Controller(Component):
    kind = "controller"
    sees: ClassVar[Level] = "local"

    @abstractmethod
    def start(self, mission: Mission, rngs: Rngs) -> Act:
        """A function from an observation to moves in metres, (B, U, 2). Keep all state inside it."""
