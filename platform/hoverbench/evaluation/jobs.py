"""The unit of work: one controller, and one training seed if it learns, on one world."""

import contextlib
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from hoverbench.components import reads
from hoverbench.components.failures import describe_failure
from hoverbench.components.kinds import Component, Controller
from hoverbench.components.learner import Learner
from hoverbench.components.mission import Array
from hoverbench.components.registry import Registry
from hoverbench.components.source import core_digest
from hoverbench.errors import InputError
from hoverbench.evaluation.checkpoint import Checkpoint
from hoverbench.evaluation.fairness import require_local
from hoverbench.evaluation.rollout import Pilot, evaluate
from hoverbench.evaluation.training import Progress, train
from hoverbench.files import digest, paths_in
from hoverbench.simulation.frames import Frame
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.world import World


@dataclass(frozen=True)
class Job:
    title: str
    world: World
    controller: Controller
    episodes: Episodes
    seed: int = 0
    saved_policy: Path | None = None  # a checkpoint to score instead of training
    resume_path: Path | None = None  # where training keeps its checkpoint

    @property
    def components(self) -> tuple[Component, ...]:
        return self.controller, *self.world.models

    @property
    def trains(self) -> bool:
        return isinstance(self.controller, Learner) and self.saved_policy is None

    def is_portable(self, registry: Registry) -> bool:
        """A class handed over in Python has no source that another process could load or compare."""
        return type(self.controller) in registry.origins

    def code_digest(self, registry: Registry) -> str:
        return digest([core_digest(), [registry.code(type(part)).digest for part in self.components]])

    def sources(self, registry: Registry) -> set[Path]:
        parts = self.components if self.is_portable(registry) else ()
        return {file for part in parts for file in registry.code(type(part)).files}

    def inputs_read(self, registry: Registry) -> dict[str, str]:
        """The files that plugins have opened so far, beyond those that the key covers."""
        return reads.snapshot(
            self.sources(registry), paths_in([part.model_dump() for part in self.components])
        )

    def key(self, registry: Registry) -> str:
        """Equal only for jobs that must give the same scores."""
        libraries = [registry.code(type(part)).libraries for part in self.components]
        controller = self.controller.name, self.controller.model_dump(), self.saved_policy
        return digest(
            [
                self.world.fingerprint,
                controller,
                self.seed,
                self.episodes,
                self.code_digest(registry),
                libraries,
            ]
        )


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
    error: str | None = None
    traceback: str = ""
    reads: dict[str, str] = field(default_factory=dict)  # files that plugins opened, with their digests
    frames: list[Frame] = field(default_factory=list)
    swap_steps: list[Array] = field(default_factory=list)
    checkpoint: bytes | None = None
    run_id: str | None = None


def perform(job: Job, registry: Registry) -> Trial:
    """Never raises for a plugin's fault, so that one controller cannot stop the others."""
    trial = Trial(job.seed)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is kept for results
            job.controller.check(job.world.mission)
            pilot = _prepare(job, trial, registry)
            started = time.perf_counter()
            if job.controller.sees == "local":
                require_local(job.world, pilot)
            vars(trial).update(vars(evaluate(job.world, pilot, job.episodes)))
            trial.score_s = time.perf_counter() - started
    except (Exception, SystemExit) as error:
        trial.error, trial.traceback = describe_failure(error)
        if job.resume_path and job.resume_path.is_file():
            trial.checkpoint = job.resume_path.read_bytes()  # the last good one
    trial.reads = job.inputs_read(registry)
    return trial


def _prepare(job: Job, trial: Trial, registry: Registry) -> Pilot:
    if not isinstance(job.controller, Learner):
        return Pilot(job.controller)
    if job.saved_policy:
        run = Checkpoint.load(job.saved_policy)
    else:
        _vet_resume(job, registry)
        run = train(
            job.world,
            job.controller,
            job.seed,
            job.resume_path,
            _announcer(job),
            lambda: job.inputs_read(registry),
        )
    trial.curve, trial.train_steps, trial.train_s = run.curve, run.train_steps, run.train_s
    trial.checkpoint = run.to_bytes()
    return Pilot(job.controller, run.weights)


def _vet_resume(job: Job, registry: Registry) -> None:
    if not (job.resume_path and job.resume_path.exists()):
        return
    try:
        if not reads.still_holds(Checkpoint.load(job.resume_path).reads, job.sources(registry)):
            raise InputError("a file that it read has changed")
        print(f"  {job.title}: resuming from its checkpoint", file=sys.stderr)
    except InputError as error:
        print(f"  {job.title}: training afresh: {error}", file=sys.stderr)
        job.resume_path.unlink(missing_ok=True)


def _announcer(job: Job) -> Progress:
    said_at = time.monotonic()

    def announce(share: float, point: dict[str, float]) -> None:
        nonlocal said_at
        if time.monotonic() - said_at > 8 and share < 1:
            said_at = time.monotonic()
            served = point["validation_served"]
            print(f"  {job.title}: {share:.0%} trained, {served:.1f} served on validation", file=sys.stderr)

    return announce
