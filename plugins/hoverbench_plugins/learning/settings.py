"""The parameters that the built-in learners share."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field
from pydantic.fields import FieldInfo

import hoverbench as hb


def preset(base: type[hb.Parameters], key: str, default: Any) -> Any:
    """A field of `base` with another default, so that its bounds and description are declared once."""
    inherited: FieldInfo = base.model_fields[key]
    field = Field(default, description=inherited.description)
    field.metadata = list(inherited.metadata)
    return field


class Neural(hb.Learner):
    width: int = Field(64, ge=1, le=4096)
    """Units in each hidden layer."""
    episodes: int = Field(32, ge=1, le=4096)
    """Episodes collected for each update."""
    learning_rate: float = Field(2e-3, gt=0, le=1e6)
    """Adam's step size for the actor."""
    anneal: bool = True
    """Lower the learning rates linearly to zero."""
    gradient_norm: float = Field(0.5, gt=0, le=1e6)
    """Gradients are clipped to this length."""

    def decay(self, progress: float) -> float:
        return 1 - progress if self.anneal else 1.0

    def check(self, mission: hb.Mission) -> None:
        hb.limits.enforce(
            "episodes x steps x (drones + users), the data of one update,",
            self.episodes * mission.steps * (mission.drones.count + mission.users.count),
            4 * hb.limits.TRACK_POINTS,
        )


class Perceptrons(Neural):
    """Networks on each drone's vector of features."""

    features: Literal["summary", "paper"] = "summary"
    """What the actor is fed: 17 summary numbers, or the paper's padded list of users."""
    depth: int = Field(2, ge=1, le=16)
    """Hidden layers."""
    minibatch: int = Field(240, ge=2, le=10**7)
    """World steps in each gradient step."""
    gamma: float = Field(0.9, ge=0, le=1)
    """Discount. A short horizon suits a task in which a move pays off at once."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where gradient steps run. `auto` takes a GPU only for networks large enough to gain."""

    def check(self, mission: hb.Mission) -> None:
        super().check(mission)
        if self.device == "cuda":
            import torch

            if not torch.cuda.is_available():
                raise hb.InputError("device=cuda, but torch finds no GPU; use device=cpu or auto")


class Ppo(Perceptrons):
    search_space: ClassVar[dict[str, str]] = {
        "learning_rate": "3e-4..1e-2",
        "gamma": "0.5..0.99",
        "gae_lambda": "0.3..0.95",
        "entropy": "0,0.003,0.01,0.03",
        "log_std": "-1.6..-0.2",
    }

    epochs: int = Field(3, ge=1, le=1000)
    """Passes over each update's data."""
    gae_lambda: float = Field(0.7, ge=0, le=1)
    """Decay of generalised advantage estimation."""
    clip: float = Field(0.2, gt=0, le=10)
    """PPO's clipping range."""
    entropy: float = Field(0.01, ge=0, le=10)
    """Weight of the entropy bonus."""
    log_std: float = Field(-0.7, ge=-10, le=3)
    """Log deviation of the exploration noise at the start."""


class CentralPpo(Ppo):
    share: bool = True
    """One actor for all drones. Otherwise each has its own, and the policy suits one fleet size only."""
    critic_learning_rate: float = Field(3e-3, gt=0, le=1e6)
    """Adam's step size for the critic."""
    replicas: int = Field(1, ge=1, le=4096)
    """Flights of each training episode. Their mean is a baseline that cancels the episode's own luck."""
    layer_norm: bool = False
    """LayerNorm on the input and after each hidden layer."""


class OffPolicy(Perceptrons):
    quick_steps = 20_000
    search_space: ClassVar[dict[str, str]] = {
        "learning_rate": "3e-4..1e-2",
        "gamma": "0.3..0.95",
        "exploration": "0.1..0.8",
        "target_rate": "0.01..0.2",
    }

    train_steps: int = preset(Perceptrons, "train_steps", 300_000)
    minibatch: int = preset(Perceptrons, "minibatch", 128)
    gamma: float = preset(Perceptrons, "gamma", 0.7)
    gradient_norm: float = preset(Perceptrons, "gradient_norm", 10.0)
    gradient_steps: int = Field(40, ge=1, le=100_000)
    """Gradient steps after each batch of episodes."""
    buffer_episodes: int = Field(512, ge=1, le=1_000_000)
    """Episodes that the replay buffer holds."""
    target_rate: float = Field(0.02, gt=0, le=1)
    """Share of the way that the target networks follow in each gradient step."""
    exploration: float = Field(0.3, ge=0, le=1)
    """The deviation of the action noise, or the chance of a random move. It falls to a fifth of this."""

    def check(self, mission: hb.Mission) -> None:
        super().check(mission)
        size = self.buffer_episodes * mission.steps * mission.drones.count
        hb.limits.enforce("buffer_episodes x steps x drones", size, hb.limits.TRACK_POINTS)


class DiscreteQ(OffPolicy):
    mixer: Literal["qmix", "vdn", "none"] = "qmix"
    """How the drones' values make the team's: by a monotonic network, by a sum, or not at all."""
    directions: int = Field(8, ge=2, le=64)
    """Directions in which a drone can move. A scenario's `drones.moves_m` takes their place."""
    lengths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field((1.0, 0.25), min_length=1, max_length=8)
    """Lengths of the moves, as shares of `max_move_m`."""


class Refining(Neural):
    rivals: int = Field(2, ge=0, le=16)
    """Other goals that the network improves beside the fleet's own. The what-if chooses the best."""
    rival_steps: int = Field(1, ge=1, le=1000)
    """Steps after which a rival starts again: from a fresh k-means, or the goal with one drone moved."""
