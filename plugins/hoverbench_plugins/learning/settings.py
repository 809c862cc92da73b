"""The parameters that both PPO learners share."""

from typing import Any, Literal

from pydantic import Field
from pydantic.fields import FieldInfo

import hoverbench as hb


class Ppo(hb.Learner):
    features: Literal["summary", "paper"] = "summary"
    """What the actor is fed: 17 summary numbers, or the paper's padded list of users."""
    depth: int = Field(2, ge=1, le=16)
    """Hidden layers."""
    width: int = Field(64, ge=1, le=4096)
    """Units in each hidden layer."""
    episodes: int = Field(32, ge=1, le=4096)
    """Episodes collected for each update."""
    epochs: int = Field(3, ge=1, le=1000)
    """Passes over each update's data."""
    minibatch: int = Field(240, ge=2, le=10**7)
    """World steps in each gradient step."""
    learning_rate: float = Field(2e-3, gt=0, le=1e6)
    """Adam's step size for the actor."""
    anneal: bool = True
    """Lower the learning rates linearly to zero."""
    gamma: float = Field(0.9, ge=0, le=1)
    """Discount. A short horizon suits a task in which a move pays off at once."""
    gae_lambda: float = Field(0.7, ge=0, le=1)
    """Decay of generalised advantage estimation."""
    clip: float = Field(0.2, gt=0, le=10)
    """PPO's clipping range."""
    gradient_norm: float = Field(0.5, gt=0, le=1e6)
    """Gradients are clipped to this length."""
    entropy: float = Field(0.01, ge=0, le=10)
    """Weight of the entropy bonus."""
    log_std: float = Field(-0.7, ge=-10, le=3)
    """Log deviation of the exploration noise at the start."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where gradient steps run. `auto` takes a GPU only for networks large enough to gain."""

    def decay(self, progress: float) -> float:
        return 1 - progress if self.anneal else 1.0

    def check(self, mission: hb.Mission) -> None:
        hb.limits.enforce(
            "episodes x steps x (drones + users), the data of one update,",
            self.episodes * mission.steps * (mission.drones.count + mission.users.count),
            4 * hb.limits.TRACK_POINTS,
        )
        if self.device == "cuda":
            import torch

            if not torch.cuda.is_available():
                raise hb.InputError("device=cuda, but torch finds no GPU; use device=cpu or auto")


class CentralPpo(Ppo):
    share: bool = True
    """One actor for all drones. Otherwise each has its own, and the policy suits one fleet size only."""
    critic_learning_rate: float = Field(3e-3, gt=0, le=1e6)
    """Adam's step size for the critic."""
    replicas: int = Field(1, ge=1, le=4096)
    """Flights of each training episode. Their mean is a baseline that cancels the episode's own luck."""
    layer_norm: bool = False
    """LayerNorm on the input and after each hidden layer."""


def preset(base: type[hb.Learner], key: str, default: Any) -> Any:
    """A field of `base` with another default, so that its bounds and description are declared once."""
    inherited: FieldInfo = base.model_fields[key]
    field = Field(default, description=inherited.description)
    field.metadata = list(inherited.metadata)
    return field
