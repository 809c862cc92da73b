from importlib.resources import files
from typing import ClassVar

import hoverbench as hb
from hoverbench_plugins.learning.settings import Refining, preset


class Attention(Refining):
    """A network that attends to all users, for any number of drones, and improves the fleet's placement."""

    name = "attention"
    sees = "global"
    quick_steps = 2_000
    search_space: ClassVar[dict[str, str]] = {"learning_rate": "5e-4..2e-2", "rival_steps": "1..8"}

    train_steps: int = preset(Refining, "train_steps", 96_000)
    validations: int = preset(Refining, "validations", 5)
    episodes: int = preset(Refining, "episodes", 16)
    learning_rate: float = preset(Refining, "learning_rate", 4e-3)

    def trainer(self, ground: hb.TrainingGround) -> hb.Trainer:
        from hoverbench_plugins.attention.trainer import RefinerTrainer

        return RefinerTrainer(self, ground)

    def policy(self, mission: hb.Mission, weights: hb.Arrays, rngs: hb.Rngs) -> hb.Act:
        from hoverbench_plugins.attention.flight import policy

        return policy(self, mission, weights, rngs)


class Pretrained(hb.Controller):
    """The network of `attention`, trained once on randomly drawn scenarios. It needs no training."""

    name = "pretrained"
    sees = "global"
    search_space: ClassVar[dict[str, str]] = {"rivals": "0..4", "rival_steps": "1..8"}

    rivals: int = preset(Attention, "rivals", 1)
    rival_steps: int = preset(Attention, "rival_steps", 1)

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Act:
        from safetensors.numpy import load

        weights = load(files("hoverbench_plugins.attention").joinpath("pretrained.safetensors").read_bytes())
        return Attention(**self.model_dump()).policy(mission, weights, rngs)
