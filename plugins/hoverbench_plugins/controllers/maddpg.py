from typing import ClassVar

import hoverbench as hb
from hoverbench_plugins.learning.settings import OffPolicy, preset


class Maddpg(OffPolicy):
    """MADDPG: one deterministic actor on each drone's local view, and a central critic of the joint
    action."""

    name = "maddpg"
    sees = "local"
    quick_steps = 20_000
    search_space: ClassVar[dict[str, str]] = {
        "learning_rate": "3e-4..1e-2",
        "gamma": "0.3..0.95",
        "exploration": "0.1..0.8",
        "target_rate": "0.01..0.2",
    }

    train_steps: int = preset(OffPolicy, "train_steps", 300_000)
    minibatch: int = preset(OffPolicy, "minibatch", 128)
    gamma: float = preset(OffPolicy, "gamma", 0.7)
    gradient_norm: float = preset(OffPolicy, "gradient_norm", 10.0)

    def trainer(self, ground: hb.TrainingGround) -> hb.Trainer:
        from hoverbench_plugins.learning.maddpg_trainer import MaddpgTrainer

        return MaddpgTrainer(self, ground)

    def policy(self, mission: hb.Mission, weights: hb.Arrays, rngs: hb.Rngs) -> hb.Act:
        from hoverbench_plugins.learning.maddpg_trainer import policy

        return policy(self, mission, weights)
