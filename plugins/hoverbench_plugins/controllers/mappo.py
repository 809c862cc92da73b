from typing import ClassVar, Literal

from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.learning.settings import CentralPpo, preset


class Mappo(CentralPpo):
    """Multi-agent PPO: one actor on each drone's local view, and a central critic."""

    name = "mappo"
    sees: ClassVar[hb.Level] = "local"

    def trainer(self, ground: hb.TrainingGround) -> hb.Trainer:
        from hoverbench_plugins.learning.mappo_trainer import MappoTrainer

        return MappoTrainer(self, ground)

    def policy(self, mission: hb.Mission, weights: hb.Arrays, rngs: hb.Rngs) -> hb.Act:
        from hoverbench_plugins.learning.mappo_trainer import policy

        return policy(self, mission, weights)


class MappoPaper(Mappo):
    """MAPPO with the paper's observation, network and Table 1."""

    name = "mappo-paper"
    quick_steps = 1_440

    train_steps: int = preset(Mappo, "train_steps", 576_000)
    features: Literal["summary", "paper"] = preset(Mappo, "features", "paper")
    width: int = preset(Mappo, "width", 512)
    layer_norm: bool = preset(Mappo, "layer_norm", True)
    episodes: int = preset(Mappo, "episodes", 12)
    epochs: int = preset(Mappo, "epochs", 15)
    minibatch: int = preset(Mappo, "minibatch", 512)
    learning_rate: float = preset(Mappo, "learning_rate", 3e-6)
    critic_learning_rate: float = preset(Mappo, "critic_learning_rate", 5e-4)
    anneal: bool = preset(Mappo, "anneal", False)
    gamma: float = preset(Mappo, "gamma", 0.99)
    gae_lambda: float = preset(Mappo, "gae_lambda", 0.95)
    entropy: float = preset(Mappo, "entropy", 0.01)
    gradient_norm: float = preset(Mappo, "gradient_norm", 10.0)
    log_std: float = preset(Mappo, "log_std", 0.0)


class MappoNearby(Mappo):
    """MAPPO that also sees the users and drones within `drones.sensing_m`, by direction."""

    name = "mappo-nearby"
    sees = "nearby"

    train_steps: int = preset(Mappo, "train_steps", 1_200_000)
    features: Literal["nearby"] = Field("nearby", description="The summary, and sums over what is in sight.")  # type: ignore[assignment]
    gamma: float = preset(Mappo, "gamma", 0.95)
    gae_lambda: float = preset(Mappo, "gae_lambda", 0.85)


class MappoGlobal(Mappo):
    """MAPPO on features pooled over all users and drones, so that one policy suits any number of either."""

    name = "mappo-global"
    sees = "global"

    train_steps: int = preset(Mappo, "train_steps", 2_400_000)
    features: Literal["pooled"] = Field("pooled", description="Sums over all users and the nearest drones.")  # type: ignore[assignment]
    episodes: int = preset(Mappo, "episodes", 64)
    replicas: int = preset(Mappo, "replicas", 8)
    epochs: int = preset(Mappo, "epochs", 2)
    gae_lambda: float = preset(Mappo, "gae_lambda", 0.9)
    entropy: float = preset(Mappo, "entropy", 0.0)
    log_std: float = preset(Mappo, "log_std", -1.2)
