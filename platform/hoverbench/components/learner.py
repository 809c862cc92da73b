"""A controller that is trained. The core runs the loop: validation, checkpoints and resuming."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from hoverbench import limits
from hoverbench.components.kinds import Controller
from hoverbench.components.mission import Array, Mission, Rngs
from hoverbench.components.observation import Act
from hoverbench.errors import ContractError

if TYPE_CHECKING:
    from hoverbench.simulation.training_ground import TrainingGround

Arrays = dict[str, Array]


class Trainer(ABC):
    """One training seed in progress."""

    steps_per_update: int  # world steps, however many drones there are

    @abstractmethod
    def update(self, index: int, progress: float) -> dict[str, float]:
        """Do update number `index`, with `progress` from 0 to 1. Returns figures for the training curves."""

    @abstractmethod
    def weights(self) -> Arrays:
        """What `Learner.policy` needs, normalisers included."""

    @abstractmethod
    def state(self) -> Arrays:
        """Everything needed to carry on exactly: weights, optimiser and random state."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """The inverse of `state`."""


class Learner(Controller):
    quick_steps: ClassVar[int] = 60_000  # the short training that the regression gate runs
    features_version: ClassVar[int] = 1  # raise it when old weights would be fed other inputs
    # For each parameter added since checkpoints were first saved, the value that gives the old behaviour.
    added_parameters: ClassVar[dict[str, Any]] = {}

    train_steps: int = Field(480_000, ge=1, le=10**11)
    """Training budget in world steps, rounded down to whole updates (at least one)."""
    validations: int = Field(20, ge=1, le=10_000)
    """How often the policy is scored on validation episodes and a checkpoint is saved."""
    validation_episodes: int = Field(64, ge=1, le=limits.EPISODES)
    """Episodes in each validation. The policy with the best mean reward is kept."""
    checkpoint: str | None = Field(None, coerce_numbers_to_str=True)
    """Score this saved policy without training: a checkpoint file, or the id of an MLflow run."""

    _start: Callable[[Mission, Rngs], Act] | None = None  # with its weights, from `hb.load_policy`

    @abstractmethod
    def trainer(self, ground: TrainingGround) -> Trainer: ...

    @abstractmethod
    def policy(self, mission: Mission, weights: Arrays, rngs: Rngs) -> Act:
        """Like `Controller.start`. Raise `hb.InputError` if the weights do not suit the mission."""

    def start(self, mission: Mission, rngs: Rngs) -> Act:
        if self._start is None:
            raise ContractError(
                f"{self.name} is a learner: train it, or get a trained one from hb.load_policy"
            )
        return self._start(mission, rngs)
