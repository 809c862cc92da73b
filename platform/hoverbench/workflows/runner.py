"""Turns cells into rows: reuse what is stored, perform the rest, and store each result as it arrives."""

import contextlib
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hoverbench import limits
from hoverbench.components.learner import Learner
from hoverbench.components.registry import Registry
from hoverbench.components.source import BUILT_IN
from hoverbench.errors import ContractError, InputError
from hoverbench.evaluation.executors import DaskCluster, Executor, LocalProcesses, cores
from hoverbench.evaluation.jobs import Job, Trial, perform
from hoverbench.evaluation.parcel import pack
from hoverbench.files import map_paths, write_atomic
from hoverbench.reports.cells import one_line
from hoverbench.results.rows import Row
from hoverbench.simulation.doubts import too_fast, too_long
from hoverbench.workflows.grid import Cell
from hoverbench.workflows.provenance import provenance
from hoverbench.workflows.saved_policies import saved_policies

if TYPE_CHECKING:
    from hoverbench.store.runs import Store


@dataclass
class _Entry:
    """A cell on its way to being a row."""

    cell: Cell
    jobs: list[Job]
    keys: list[str]
    trials: dict[int, Trial] = field(default_factory=dict)
    all_reused: bool = True
    row: Row | None = None


@dataclass
class Runner:
    """Use it in a `with` block, which stops its workers."""

    registry: Registry
    store_location: str | Path | None = None
    log: bool = True  # without it, nothing is reused or stored
    jobs: int | None = None
    cluster: str | None = None
    force: bool = False
    command: str = ""
    quiet: bool = False
    keep_frames: bool = False  # for drawing; a large grid has no room for them
    summarise: bool = True  # without it, training seeds are stored but no row is replaced
    _warned: set[str | None] = field(default_factory=lambda: {None})

    def __enter__(self) -> Self:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs must be 1 or more, not {self.jobs}")
        return self

    def __exit__(self, *_: object) -> None:
        if "_executor" in vars(self):
            self._executor.close()

    @property
    def workers(self) -> int:
        return self.jobs or cores()

    @cached_property
    def store(self) -> "Store":
        from hoverbench.store.runs import Store

        return Store(self.store_location, write=self.log)

    @cached_property
    def _executor(self) -> Executor:
        return DaskCluster(self.cluster) if self.cluster else LocalProcesses(self.workers)

    @cached_property
    def _provenance(self) -> dict[str, Any]:
        return provenance(self.command)

    def run(self, cells: Sequence[Cell], seeds: int | Sequence[int] = 3) -> list[Row]:
        """One row for each cell, in order. `seeds` is one number for all learners, or one for each cell."""
        plan = list(zip(cells, [seeds] * len(cells) if isinstance(seeds, int) else seeds, strict=True))
        for _, count in plan:
            if not 1 <= count <= limits.SEEDS:
                raise InputError(f"--seeds must be from 1 to the limit of {limits.SEEDS}, not {count}")
        limits.enforce(
            "the number of jobs in the grid", sum(n if c.trains else 1 for c, n in plan), limits.GRID_JOBS
        )
        entries = [self._plan(cell, count) for cell, count in plan]
        if self.cluster:
            self._executor  # noqa: B018 - a wrong address is refused before a store is made
        self._warn(cells)
        todo = []
        for entry in entries:
            todo += [(entry, k) for k in range(len(entry.jobs)) if not self._reuse(entry, k)]
            self._finish_if_whole(entry)
        if reused := sum(len(entry.trials) for entry in entries):
            self._say(
                f"Reused {reused} of {reused + len(todo)} jobs from the store; --force runs them again."
            )
        if todo:
            self._say(f"Running {len(todo)} job{'s' * (len(todo) > 1)}.")
        for done, (index, trial) in enumerate(self._perform([entry.jobs[k] for entry, k in todo]), 1):
            entry, k = todo[index]
            self._keep(entry, k, trial)
            self._say(
                f"[{done}/{len(todo)}] {one_line(entry.jobs[k].title)}: {_outcome(entry.jobs[k], trial)}"
            )
        return [entry.row for entry in entries if entry.row]

    def run_or_stop(self, cells: Sequence[Cell], seeds: int | Sequence[int] = 3) -> list[Row]:
        """For work that is of no use with a row missing."""
        rows = self.run(cells, seeds)
        if failed := next((row for row in rows if row.error), None):
            raise ContractError(f"{failed.controller} failed on {failed.title}: {failed.error}")
        return rows

    def _warn(self, cells: Sequence[Cell]) -> None:
        for world in {cell.world.fingerprint: cell.world for cell in cells}.values():
            with contextlib.suppress(Exception):  # a faulty energy model fails its jobs, with the cause
                for doubt in {too_fast(world.mission), too_long(world.mission)} - self._warned:
                    self._warned.add(doubt)
                    print(f"warning: {one_line(world.scenario.name)}: {doubt}", file=sys.stderr)

    def _plan(self, cell: Cell, seeds: int) -> _Entry:
        job = Job(cell.title, cell.world, cell.controller, cell.episodes)
        if cell.trains:
            jobs = [replace(job, title=f"{cell.title} seed {seed}", seed=seed) for seed in range(seeds)]
        elif isinstance(cell.controller, Learner):
            saved = saved_policies(cell, cell.controller, lambda: self.store)
            jobs = [
                replace(job, controller=learner, saved_policy=path, seed=seed)
                for learner, path, seed in saved
            ]
        else:
            jobs = [job]
        comparable = self.log and job.is_portable(self.registry)
        return _Entry(
            cell, jobs, [job.key(self.registry) if comparable else uuid.uuid4().hex for job in jobs]
        )

    def _reuse(self, entry: _Entry, k: int) -> bool:
        if not self.log:
            return False
        job, key, store = entry.jobs[k], entry.keys[k], self.store
        path = store.connection.training_folder / f"{key}.safetensors"
        if not self.force and (
            trial := store.finished_trial(job.world.fingerprint, key, job.sources(self.registry))
        ):
            entry.trials[k] = replace(trial, frames=[]) if k else trial  # only a first seed is drawn
        elif job.trains and job.is_portable(self.registry):
            entry.jobs[k] = replace(job, resume_path=path)
        if self.force or k in entry.trials:
            path.unlink(missing_ok=True)
        return k in entry.trials

    def _perform(self, jobs: list[Job]) -> Iterator[tuple[int, Trial]]:
        """In the order that they finish."""
        spread = self.cluster or (len(jobs) > 1 and self.workers > 1)
        away = {k: job for k, job in enumerate(jobs) if spread and job.is_portable(self.registry)}
        futures = {self._executor.submit(pack(job, self.registry)): k for k, job in away.items()}
        yield from ((k, perform(job, self.registry)) for k, job in enumerate(jobs) if k not in away)
        for future in as_completed(list(futures)):
            k = futures.pop(future)
            try:
                trial = future.result()
            except Exception as error:
                trial = Trial(
                    jobs[k].seed, error=f"its worker failed: {type(error).__name__}: {error!s:.300}"
                )
            yield k, trial

    def _keep(self, entry: _Entry, k: int, trial: Trial) -> None:
        job, entry.trials[k], entry.all_reused = entry.jobs[k], trial, False
        try:
            if self.log and isinstance(job.controller, Learner):
                trial.run_id = self.store.log_seed(self._row(entry, [trial]), job.world, entry.keys[k])
                if job.resume_path and not trial.error:
                    job.resume_path.unlink(missing_ok=True)
                trial.checkpoint = None  # it is in the store now, and a grid can hold thousands
            self._finish_if_whole(entry)
        except InputError as error:
            raise InputError(f"{error}{_rescue(job, trial)}") from None

    def _finish_if_whole(self, entry: _Entry) -> None:
        if len(entry.trials) == len(entry.jobs):
            row = entry.row = self._row(entry, [entry.trials[k] for k in sorted(entry.trials)])
            if self.log and self.summarise:
                row.run_id = self.store.log_summary(
                    row, entry.cell.world, entry.keys, all_reused=entry.all_reused
                )

            for trial in row.trials[self.keep_frames :]:
                trial.frames = []

    def _row(self, entry: _Entry, trials: list[Trial]) -> Row:
        cell, controller = entry.cell, entry.jobs[0].controller
        world = cell.world
        foreign = [model for model in world.models if not type(model).__module__.startswith(f"{BUILT_IN}.")]
        return Row(
            scenario=world.scenario.name,
            description=world.scenario.description,
            settings=map_paths(cell.settings, str),
            fingerprint=world.fingerprint,
            identity=world.identity,
            controller=cell.label,
            name=controller.name,
            parameters=map_paths(controller.model_dump(), str),
            sees=controller.sees,
            trained=cell.trains,
            same_tracks=world.mobility.same_every_episode,
            model_code={model.name: self.registry.code(type(model)).digest for model in foreign},
            provenance=self._provenance if self.log else {},
            trials=trials,
        )

    def _say(self, message: str) -> None:
        if not self.quiet:
            print(message, file=sys.stderr)


def _outcome(job: Job, trial: Trial) -> str:
    if trial.error:
        return f"failed: {one_line(trial.error)}\n{trial.traceback}".rstrip()
    return (
        f"{trial.episodes['served'].mean():.1f} served, in {trial.train_s * job.trains + trial.score_s:.1f} s"
    )


def _rescue(job: Job, trial: Trial) -> str:
    """Keeps a finished training that the store could not take, and says where."""
    if not (job.trains and trial.checkpoint) or trial.error:
        return ""
    spare = Path(
        tempfile.gettempdir(), f"hoverbench-{job.controller.name}-{uuid.uuid4().hex[:8]}.safetensors"
    )
    for path in filter(None, (job.resume_path, spare)):
        try:
            write_atomic(path, trial.checkpoint)
        except InputError:
            continue
        advice = (
            f"score it with -c {job.controller.name}:checkpoint=PATH"
            if path == spare
            else "repeat the command"
        )
        return f". The finished training is kept in {path}; {advice}"
    return ". There was no room for the finished training either"
