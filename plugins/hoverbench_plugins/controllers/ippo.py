from importlib.util import find_spec

import hoverbench as hb
from hoverbench_plugins.learning.settings import Ppo


class Ippo(Ppo):
    """Independent PPO by Stable-Baselines3 through SuperSuit: shared parameters, and a local critic."""

    name = "ippo"
    sees = "local"

    def check(self, mission: hb.Mission) -> None:
        super().check(mission)
        if find_spec("supersuit") is None:
            raise hb.InputError(
                "it needs SuperSuit, which this platform gets with: pip install --no-deps supersuit"
            )

    def trainer(self, ground: hb.TrainingGround) -> hb.Trainer:
        from hoverbench_plugins.learning.ippo_trainer import IppoTrainer

        return IppoTrainer(self, ground)

    def policy(self, mission: hb.Mission, weights: hb.Arrays, rngs: hb.Rngs) -> hb.Act:
        from hoverbench_plugins.learning.ippo_trainer import policy

        return policy(self, mission, weights)
