import hoverbench as hb
from hoverbench_plugins.learning.settings import OffPolicy


class Maddpg(OffPolicy):
    """MADDPG: one deterministic actor on each drone's local view, and a critic of the joint action."""

    name = "maddpg"
    sees = "local"

    def trainer(self, ground: hb.TrainingGround) -> hb.Trainer:
        from hoverbench_plugins.learning.maddpg_trainer import MaddpgTrainer

        return MaddpgTrainer(self, ground)

    def policy(self, mission: hb.Mission, weights: hb.Arrays, rngs: hb.Rngs) -> hb.Act:
        from hoverbench_plugins.learning.maddpg_trainer import policy

        return policy(self, mission, weights)
