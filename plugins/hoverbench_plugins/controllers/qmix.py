import hoverbench as hb
from hoverbench_plugins.learning.settings import DiscreteQ


class Qmix(DiscreteQ):
    """Q-learning on discrete moves and each drone's local view, mixed by QMIX, VDN or not at all."""

    name = "qmix"
    sees = "local"

    def trainer(self, ground: hb.TrainingGround) -> hb.Trainer:
        from hoverbench_plugins.learning.qmix_trainer import QmixTrainer

        return QmixTrainer(self, ground)

    def policy(self, mission: hb.Mission, weights: hb.Arrays, rngs: hb.Rngs) -> hb.Act:
        from hoverbench_plugins.learning.qmix_trainer import policy

        return policy(self, mission, weights)
