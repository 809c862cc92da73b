"""BenchMARL's MAPPO on our PettingZoo environment, with our features, network and settings.

Usage: benchmarl_mappo.py SEED SERVED PATIENCE_S. Prints steps a second, and the seconds of training until
SERVED users are served on validation episodes (null if that takes longer than PATIENCE_S).
"""

import contextlib
import itertools
import json
import sys
import tempfile
import time

import numpy as np
import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.envs import ExplorationType, PettingZooWrapper, RewardScaling, set_exploration_type

import hoverbench as hb
from hoverbench_plugins.controllers.mappo import Mappo
from hoverbench_plugins.learning.features import summary

SEED, SERVED, PATIENCE_S = int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
OURS, WORLD = Mappo(), hb.load_world("paper")
GROUND, MISSION = hb.TrainingGround(WORLD, SEED), WORLD.mission
WORLD_SEEDS = itertools.count(GROUND.seed)


def feature_statistics():
    """BenchMARL normalises neither inputs nor values by itself, and would be handicapped without."""
    simulator, rng, rows = GROUND.simulator(range(32)), np.random.default_rng(0), []
    while not simulator.done:
        rows.append(summary(MISSION, simulator.observe("local")))
        simulator.step(rng.normal(0, 150, simulator.drone_xy_m.shape))
    return np.mean(rows, axis=(0, 1, 2)), np.std(rows, axis=(0, 1, 2))


MEAN, DEVIATION = feature_statistics()


def encode(mission, obs):
    return (summary(mission, obs) - MEAN) / DEVIATION


class Drones(PettingZooClass):
    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        return lambda: PettingZooWrapper(GROUND.parallel_env("local", encode), seed=next(WORLD_SEEDS))

    def get_env_transforms(self, env):
        return [RewardScaling(0, (1 - OURS.gamma) / 40, in_keys=[("drone", "reward")])]

    def supports_continuous_actions(self):
        return True

    def supports_discrete_actions(self):
        return False

    def max_steps(self, env):
        return MISSION.steps


class Stopwatch(Callback):
    """Validation is left out of the time, as it is for ours."""

    def on_setup(self):
        self.train_s, self.reached_s, self.started = 0.0, None, time.perf_counter()

    def on_train_end(self, training_td, group):
        self.train_s += time.perf_counter() - self.started
        simulator = hb.Simulator(WORLD, hb.Episodes("validation", range(OURS.validation_episodes)))
        served = []
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            while not simulator.done:
                rows = torch.from_numpy(encode(MISSION, simulator.observe("local")))
                inputs = TensorDict(
                    {group: TensorDict({"observation": rows}, rows.shape[:2])}, rows.shape[:1]
                )
                actions = self.experiment.policy(inputs)[group, "action"].numpy()
                served.append(simulator.step(hb.moves_from_actions(MISSION, actions)).served)
        if np.mean(served) >= SERVED:
            self.reached_s = self.train_s
        if self.reached_s or self.train_s > PATIENCE_S:
            raise InterruptedError
        self.started = time.perf_counter()


torch.set_num_threads(1)
config = ExperimentConfig.get_from_yaml()
algorithm = MappoConfig.get_from_yaml()
model = MlpConfig.get_from_yaml()
config.on_policy_collected_frames_per_batch = OURS.episodes * MISSION.steps
config.on_policy_n_envs_per_worker = OURS.episodes
config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = OURS.epochs, OURS.minibatch
config.lr, config.gamma = OURS.learning_rate, OURS.gamma
config.loggers, config.create_json, config.evaluation, config.render = [], False, False, False
algorithm.lmbda, algorithm.entropy_coef, algorithm.minibatch_advantage = OURS.gae_lambda, OURS.entropy, True
model.num_cells, model.activation_class = [OURS.width] * OURS.depth, torch.nn.ReLU
with tempfile.TemporaryDirectory() as config.save_folder, contextlib.redirect_stdout(sys.stderr):
    watch = Stopwatch()
    experiment = Experiment(Drones("hoverbench", {}), algorithm, model, SEED, config, callbacks=[watch])
    with contextlib.suppress(InterruptedError):
        experiment.run()
print(json.dumps({"rate": experiment.total_frames / watch.train_s, "reached_s": watch.reached_s}))
