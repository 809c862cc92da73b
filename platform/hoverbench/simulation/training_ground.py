"""What a learner trains on. It hands out training episodes only."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hoverbench.scenario.levels import Level
from hoverbench.simulation.agents import Moves
from hoverbench.simulation.flat import Encoder
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.world import World

if TYPE_CHECKING:
    from hoverbench.simulation.env import DroneEnv
    from hoverbench.simulation.vector_env import DroneVectorEnv


class TrainingGround:
    def __init__(self, world: World, training_seed: int) -> None:
        self._world, self._run = world.without_metrics, training_seed
        self.mission = world.mission
        rngs = Episodes("train", range(1), training_seed).rngs(world.scenario.evaluation.seed, "learner")
        self.seed = int(rngs[0].integers(2**31))  # for the learner's own generators

    def simulator(self, episodes: Sequence[int]) -> Simulator:
        """These training episodes in one batch. Each training seed has episodes of its own."""
        return Simulator(self._world, Episodes("train", episodes, self._run))

    def parallel_env(
        self,
        sees: Level = "local",
        encoder: Encoder | None = None,
        moves: Moves = None,
        worlds: int = 1,
        stacked: bool = False,
    ) -> "DroneEnv":
        """Give each environment its own seed at its first reset, derived from `self.seed`."""
        from hoverbench.simulation.env import DroneEnv, StackedDroneEnv
        from hoverbench.simulation.rounds import Rounds

        rounds = Rounds(self._world, worlds, sees, "train", encoder, moves)
        return StackedDroneEnv(rounds) if stacked else DroneEnv(rounds)

    def vector_env(
        self, worlds: int, sees: Level = "local", encoder: Encoder | None = None, moves: Moves = None
    ) -> "DroneVectorEnv":
        """It resets in the step that ends an episode. Give it `self.seed` at its first reset."""
        from hoverbench.simulation.rounds import Rounds
        from hoverbench.simulation.vector_env import DroneVectorEnv

        return DroneVectorEnv(Rounds(self._world, worlds, sees, "train", encoder, moves), "SameStep")
