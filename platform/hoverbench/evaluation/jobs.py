"""The unit of work: one controller, and one training seed if it learns, on one world."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from hoverbench.components.failures import describe_failure
from hoverbench.components.kinds import Component, Controller
from hoverbench.components.learner import Learner
from hoverbench.components.mission import Array
from hoverbench.components.source import is_built_in
from hoverbench.errors import InputError
from hoverbench.evaluation.checkpoint import Checkpoint
from hoverbench.evaluation.conduct import require_fair
from hoverbench.evaluation.rollout import Pilot, evaluate
from hoverbench.evaluation.survey import Physics, record_flight, require_repeatable, summarise
from hoverbench.evaluation.training import train, would_repeat
from hoverbench.log import log
from hoverbench.simulation.frames import Frame
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.world import World

Report = Callable[[float], None]  # takes the share of a job's training that is done


@dataclass(frozen=True)
class Job:
    title: str
    world: World
    controller: Controller
    episodes: Episodes
    seed: int = 0
    redrawn: bool = False  # see Pilot
    saved_policy: Path | None = None  # a checkpoint to score instead of training
    resume_path: Path | None = None  # where training keeps its checkpoint
    stored_training: Path | None = None  # the finished checkpoint of a job with the same key
    optional: bool = False  # a seed that was not asked for, and is kept only if its training still holds

    @property
    def components(self) -> tuple[Component, ...]:
        return self.controller, *self.world.models

    @property
    def trains(self) -> bool:
        return isinstance(self.controller, Learner) and self.saved_policy is None

    @property
    def is_built_in(self) -> bool:
        return all(map(is_built_in, self.components))


@dataclass
class Trial:
    """What a job gives. A failed one has an `error` and no scores."""

    seed: int = 0
    episodes: dict[str, Array] = field(default_factory=dict)
    timeline: dict[str, Array] = field(default_factory=dict)
    curve: list[dict[str, float]] = field(default_factory=list)
    train_steps: int = 0
    train_s: float = 0.0
    score_s: float = 0.0
    decide_ms: float | None = None
    physics: Physics = field(default_factory=dict)
    error: str | None = None
    traceback: str = ""
    run_id: str | None = None
    # The rest is not part of a stored result.
    frames: list[Frame] = field(default_factory=list)
    checkpoint: bytes | None = None
    reused_training: bool = False
    dropped: bool = False  # an optional seed whose training no longer holds
    refusal: str | None = None  # why no controller can be ranked on this world


def perform(job: Job, report: Report) -> Trial:
    """Never raises for a plugin's fault, so that one controller cannot stop the others."""
    trial = Trial(job.seed)
    try:
        flight = record_flight(job.world)
        trial.physics, trial.refusal = summarise(flight), _refusal(job.world, flight)
        if trial.refusal is None:
            _score(job, trial, report)
            trial.refusal = _refusal(job.world, flight)  # again, as the episodes may have left state behind
    except (Exception, SystemExit) as error:
        trial.error, trial.traceback = describe_failure(error)
        if job.resume_path and job.resume_path.is_file():
            trial.checkpoint = job.resume_path.read_bytes()  # the last good one
    return trial


def _refusal(world: World, flight: dict[str, Array]) -> str | None:
    if all(map(is_built_in, world.models)):  # which the tests hold to the contract
        return None
    try:
        require_repeatable(world, flight)
    except InputError as error:
        return str(error)
    return None


def _score(job: Job, trial: Trial, report: Report) -> None:
    job.controller.check(job.world.mission)
    pilot = Pilot(job.controller, redrawn=job.redrawn)
    if isinstance(job.controller, Learner):
        run = _finished_training(job, job.controller)
        trial.reused_training, trial.dropped = run is not None, run is None and job.optional
        if trial.dropped:
            return
        run = run or _train(job, job.controller, report)
        trial.curve, trial.train_steps, trial.train_s = run.curve, run.train_steps, run.train_s
        trial.checkpoint = replace(run, state={}).to_bytes()  # flying needs no optimiser or replay buffer
        pilot = replace(pilot, weights=run.weights)
    started = time.perf_counter()
    if not is_built_in(job.controller):
        require_fair(job.world, pilot)
    vars(trial).update(vars(evaluate(job.world, pilot, job.episodes)))
    trial.score_s = time.perf_counter() - started


def _finished_training(job: Job, learner: Learner) -> Checkpoint | None:
    if job.saved_policy:
        return Checkpoint.load(job.saved_policy)
    return _vetted(job, learner, job.stored_training) if job.stored_training else None


def _train(job: Job, learner: Learner, report: Report) -> Checkpoint:
    if job.resume_path and job.resume_path.exists():
        if _vetted(job, learner, job.resume_path):
            log.info(f"  {job.title}: resuming from its checkpoint")
        else:
            job.resume_path.unlink(missing_ok=True)
    return train(job.world, learner, job.seed, job.resume_path, lambda share, _: report(share))


def _vetted(job: Job, learner: Learner, path: Path) -> Checkpoint | None:
    """The checkpoint, unless it is damaged or the same training would now go differently."""
    try:
        run = Checkpoint.load(path)
    except InputError as error:
        cause = str(error)
    else:
        if job.is_built_in or would_repeat(job.world, learner, run):
            return run
        cause = "a module that it loads, or the result of its first update, has changed"
    log.info(f"  {job.title}: {'left out' if job.optional else 'training afresh'}: {cause}")
    return None
