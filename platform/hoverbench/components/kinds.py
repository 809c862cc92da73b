"""The kinds of component. Their fields are their YAML parameters."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from hoverbench.components.mission import Array, Landmarks, Links, Mission, Rngs, Tracks
from hoverbench.components.observation import Act
from hoverbench.scenario.levels import Level
from hoverbench.scenario.parameters import Parameters

if TYPE_CHECKING:
    from hoverbench.simulation.facts import Step
    from hoverbench.simulation.offers import Admission, Assignment, Offers

HISTORY = ("served_s", "active_s", "data_mbit", "previous_rate_mbps")


class Component(Parameters):
    name: ClassVar[str]
    kind: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when a model's results change, to start new leaderboards
    example: ClassVar[dict[str, Any]] = {}  # parameters with which `hoverbench check` tries it
    data_files: ClassVar[Sequence[str]] = ()  # names or patterns of the files it opens, from its folder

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

    def landmarks(self, mission: Mission) -> Landmarks:
        """What maps should show of this model, beside its tracks."""
        return Landmarks()


def gain_from_db(loss_db: Array) -> Array:
    """Received over transmitted power."""
    gain: Array = np.exp(np.multiply(loss_db, -math.log(10) / 10))
    return gain


class Channel(Component):
    kind = "channel"
    handles_varying_height: ClassVar[bool] = False  # not inherited: each class must say so itself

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
    # With this, both methods also take `altitude_m`, a number or an array. It is not inherited.
    handles_varying_height: ClassVar[bool] = False

    @abstractmethod
    def level_power_w(self, mission: Mission, airspeed_mps: Array) -> Array:
        """Power in level flight, in the shape of `airspeed_mps`. Zero airspeed is a hover in still air."""

    @abstractmethod
    def climb_power_w(self, mission: Mission) -> float:
        """Power in a vertical climb at `mission.drones.climb_mps`."""


class Association(Component):
    kind = "association"
    history: ClassVar[Sequence[str]] = HISTORY  # the running totals that it reads; fewer run faster

    @abstractmethod
    def assign(self, mission: Mission, offers: Offers) -> Array | Assignment | Admission:
        """Each user's station, (B, N), with -1 for none."""

    def start(self, mission: Mission, rngs: Rngs) -> Callable[[Offers], Array | Assignment | Admission]:
        """A function called at time 0 and once a step. Override it to keep state or add randomness."""
        return lambda offers: self.assign(mission, offers)


class Objective(Component):
    kind = "objective"
    history: ClassVar[Sequence[str]] = HISTORY
    digits: ClassVar[int] = 2  # decimals with which it and the reward are shown

    @abstractmethod
    def value(self, mission: Mission, step: Step) -> Array:
        """What the step is worth: (B,) for the team, or (B, U) for each drone."""

    def start(self, mission: Mission, rngs: Rngs) -> Callable[[Step], Array]:
        """A function called once a step. Override it to keep state or add randomness."""
        return lambda step: self.value(mission, step)


class Metric(Component):
    kind = "metric"
    history: ClassVar[Sequence[str]] = HISTORY
    over_steps: ClassVar[Literal["mean", "sum", "last"]] = "mean"
    higher_is_better: ClassVar[bool] = True
    digits: ClassVar[int] = 2

    @abstractmethod
    def value(self, mission: Mission, step: Step) -> Array:
        """One number for each episode, (B,)."""

    def start(self, mission: Mission, rngs: Rngs) -> Callable[[Step], Array]:
        """A function called once a step. Override it to keep state or add randomness."""
        return lambda step: self.value(mission, step)


class Controller(Component):
    kind = "controller"
    sees: ClassVar[Level] = "local"
    search_space: ClassVar[dict[str, str]] = {}  # for `tune`, by parameter: "LOW..HIGH" or "A,B"

    @abstractmethod
    def start(self, mission: Mission, rngs: Rngs) -> Act:
        """A function from an observation to moves, (B, U, 2), or an `Action`. Keep state inside it."""
