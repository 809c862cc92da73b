"""The loop around every learner: update, validate, keep the best, save, resume."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hoverbench.components.learner import Arrays, Learner, Trainer
from hoverbench.components.source import helpers_changed, loaded_helpers
from hoverbench.errors import ContractError, InputError
from hoverbench.evaluation.checkpoint import Checkpoint, checksum
from hoverbench.evaluation.rollout import Pilot, mean_reward_and_served
from hoverbench.evaluation.survey import disagreement, survey
from hoverbench.log import log
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.training_ground import TrainingGround
from hoverbench.simulation.world import World

Progress = Callable[[float, dict[str, float]], None]  # the share done, and the newest point of the curve


def train(
    world: World,
    learner: Learner,
    seed: int,
    path: Path | None = None,
    report: Progress | None = None,
) -> Checkpoint:
    """Train one seed. With `path`, carry on from the checkpoint there, and keep it current."""
    world = world.without_metrics
    if path and path.exists():
        run = Checkpoint.load(path)
    else:
        run = Checkpoint(learner.name, learner.model_dump(), world.fingerprint, seed)
        run.scenario, run.setting, run.physics = world.scenario.name, world.setting, survey(world)
        run.features_version = learner.features_version
    if run.finished:
        return run
    trainer = learner.trainer(TrainingGround(world, seed))
    if run.updates:
        trainer.restore(run.state)
    updates = max(1, learner.train_steps // trainer.steps_per_update)
    stops = {math.ceil(updates * k / learner.validations) for k in range(1, learner.validations + 1)}
    validation, started = Episodes("validation", range(learner.validation_episodes)), time.perf_counter()
    for index in range(run.updates, updates):
        figures = {key: float(value) for key, value in trainer.update(index, index / updates).items()}
        weights = _copied(trainer.weights())
        if not all(np.isfinite(value).all() for value in [np.array([*figures.values()]), *weights.values()]):
            kept = (
                f"the checkpoint from step {run.train_steps:,} is kept"
                if run.updates
                else "it has no checkpoint"
            )
            raise ContractError(f"training produced NaN or infinity in update {index + 1}; {kept}")
        if index == 0:
            run.first_update = _checksum_of(trainer)
        if index + 1 not in stops:
            continue
        reward, served = mean_reward_and_served(world, Pilot(learner, weights), validation)
        means = {"validation_reward": reward, "validation_served": served}
        if run.best_reward is None or reward > run.best_reward:
            run.best_reward, run.weights = reward, weights
        run.updates, run.finished, run.state = index + 1, index + 1 == updates, _copied(trainer.state())
        run.helpers |= {
            name: found
            for name, found in loaded_helpers([learner, *world.models]).items()
            if name not in run.helpers
        }
        run.train_steps = run.updates * trainer.steps_per_update
        run.train_s += time.perf_counter() - started
        started = time.perf_counter()
        run.curve.append(figures | means | {"step": run.train_steps, "train_s": run.train_s})
        if path:
            try:
                run.save(path)
            except InputError as error:  # a full disk must not end the training
                log.warning(f"{error}; this training cannot be resumed")
                path = None
        if report:
            report(run.updates / updates, run.curve[-1])
    return run


def would_repeat(world: World, learner: Learner, run: Checkpoint) -> bool:
    """Whether training now starts as that run did. This sees inputs that no list of files could."""
    if disagreement(run.physics, survey(world.without_metrics)) or helpers_changed(
        [learner, *world.models], run.helpers
    ):
        return False
    trainer = learner.trainer(TrainingGround(world, run.seed))
    trainer.update(0, 0.0)
    return _checksum_of(trainer) == run.first_update


def _checksum_of(trainer: Trainer) -> str:
    return checksum(checksum("", _copied(trainer.weights())), _copied(trainer.state()))


def _copied(arrays: Arrays) -> Arrays:
    return {name: np.array(array) for name, array in arrays.items()}
