"""Turns cells into rows: plans their jobs, has them performed, and collects the results."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hoverbench import limits
from hoverbench.components.learner import Learner
from hoverbench.components.registry import Registry
from hoverbench.errors import ContractError, InputError
from hoverbench.evaluation.dispatch import Dispatcher
from hoverbench.evaluation.jobs import Job, Trial
from hoverbench.evaluation.survey import Physics, disagreement, unrepeatable
from hoverbench.files import map_paths
from hoverbench.log import log
from hoverbench.reports.text import one_line
from hoverbench.results.rows import SAME_TRACKS, Row, counted
from hoverbench.simulation.realism import too_fast, too_long
from hoverbench.workflows.grid import Cell
from hoverbench.workflows.provenance import cell_command, provenance
from hoverbench.workflows.saved_policies import saved_policies

if TYPE_CHECKING:
    from hoverbench.store.runs import Store
    from hoverbench.workflows.ledger import Ledger


@dataclass
class _Entry:
    """A cell on its way to being a row."""

    cell: Cell
    jobs: list[Job]
    row: Row  # without trials until it is whole
    trials: dict[int, Trial] = field(default_factory=dict)  # by the job's place
    all_reused: bool = True


@dataclass
class Runner:
    """Use it in a `with` block, which stops its workers."""

    registry: Registry
    store_location: str | Path | None = None
    log: bool = True  # without it, nothing is reused or stored
    jobs: int | None = None
    cluster: str | None = None
    timeout_s: float | None = None
    force: bool = False
    command: str = ""
    quiet: bool = False
    keep_frames: bool = False  # for drawing; a large grid has no room for them
    summarise: bool = True  # without it, training seeds are stored but no row is replaced

    def __post_init__(self) -> None:
        self._dispatcher = Dispatcher(self.registry, self.jobs, self.cluster, self.timeout_s)
        self.workers = self._dispatcher.workers
        self._warned: set[str | None] = {None}
        self._changed: set[str] = set()  # the fingerprints of the leaderboards that have new rows
        self._physics: dict[str, Physics] = {}  # by fingerprint, as the first job of this command found it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._dispatcher.close()
        if self._changed:
            # Also after a stop. If the store is what failed, that error is the one to show.
            with contextlib.suppress(InputError):
                self._ledger.describe(self._changed)

    @cached_property
    def store(self) -> "Store":
        from hoverbench.store.runs import Store

        return Store(self.store_location, write=self.log)

    @cached_property
    def _ledger(self) -> "Ledger":
        from hoverbench.workflows.ledger import Ledger

        return Ledger(self.store, self.registry)

    @cached_property
    def _provenance(self) -> dict[str, Any]:
        return provenance(self.command) if self.log else {}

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
        self._dispatcher.prepare([job for entry in entries for job in entry.jobs])
        self._warn(cells)
        for entry in entries if self.log else ():
            self._recall(entry)
        todo = [(entry, k) for entry in entries for k in range(len(entry.jobs)) if k not in entry.trials]
        if reused := sum(len(entry.trials) for entry in entries):
            self._say(f"Reused {reused} of {reused + len(todo)} jobs from the store.")
        if todo:
            self._say(f"Running {counted(len(todo), 'job')}.")
        for done, (index, trial) in enumerate(self._dispatcher.perform([e.jobs[k] for e, k in todo]), 1):
            entry, k = todo[index]
            self._keep(entry, k, trial)
            self._say(f"[{done}/{len(todo)}] {one_line(entry.jobs[k].title)}: {_outcome(trial)}")
        return [entry.row for entry in entries]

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
                    log.warning(f"{one_line(world.scenario.name)}: {doubt}")

    def _plan(self, cell: Cell, seeds: int) -> _Entry:
        world, caveats = cell.world, []
        jobs = [Job(cell.title, world, cell.controller, cell.episodes, redrawn=cell.redrawn)]
        if cell.trains:
            jobs = [_seed_job(cell, seed) for seed in range(seeds)]
            caveats = [SAME_TRACKS] if world.mobility.same_every_episode else []
        elif isinstance(cell.controller, Learner):
            saved = saved_policies(cell, cell.controller, lambda: self.store)
            jobs = [replace(jobs[0], controller=s.learner, saved_policy=s.path, seed=s.seed) for s in saved]
            caveats = saved[0].caveats
        for part in jobs[0].components:
            self.registry.data_files(part)  # refuses a missing one
        controller = jobs[0].controller
        plugin = self.registry.plugins.get(type(controller))
        row = Row(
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
            provenance=self._provenance,
            columns=world.columns,
            caveats=caveats,
            source=plugin.source.digest if plugin else "",
            command=cell_command(cell, self.registry, seeds),
        )
        return _Entry(cell, jobs, row)

    def _recall(self, entry: _Entry) -> None:
        """Takes from the store what it has of this cell."""
        ledger, asked = self._ledger, len(entry.jobs)
        ledger.expect(entry.cell.world)
        entry.row.owner = ledger.owner(entry.cell)
        entry.row.caveats = [*entry.row.caveats, *ledger.tuning_notes(entry.jobs[0])]
        if entry.cell.trains and self.summarise:
            earlier = [seed for seed in ledger.earlier_seeds(entry.row) if seed >= asked]
            entry.jobs += [replace(_seed_job(entry.cell, seed), optional=not self.force) for seed in earlier]
        planned, entry.jobs = entry.jobs, []
        for job in planned:
            if trial := None if self.force else ledger.finished_trial(job):
                # Only a first seed is drawn.
                entry.trials[len(entry.jobs)] = replace(trial, frames=[]) if entry.jobs else trial
            else:
                job = ledger.with_training(job, afresh=self.force)
            if trial or job.stored_training or not job.optional:
                entry.jobs.append(job)
        self._finish_if_whole(entry)

    def _keep(self, entry: _Entry, k: int, trial: Trial) -> None:
        job = entry.jobs[k]
        if trial.refusal:
            raise InputError(trial.refusal)
        if trial.physics:
            first = self._physics.setdefault(job.world.fingerprint, trial.physics)
            if stage := disagreement(first, trial.physics):
                raise unrepeatable(job.world, stage)
        entry.trials[k], entry.all_reused = trial, False
        if self.log and isinstance(job.controller, Learner) and not trial.dropped:
            self._ledger.keep_seed(job, _as_stored(entry, [trial]))
        self._finish_if_whole(entry)

    def _finish_if_whole(self, entry: _Entry) -> None:
        if len(entry.trials) < len(entry.jobs):
            return
        row = entry.row
        row.trials = [trial for _, trial in sorted(entry.trials.items()) if not trial.dropped]
        row.command = cell_command(entry.cell, self.registry, len(row.trials))
        if self.log and self.summarise:
            row.run_id = self._ledger.keep_row(
                _as_stored(entry, row.trials), entry.jobs, all_reused=entry.all_reused
            )
            self._changed.add(row.fingerprint)
        for trial in row.trials[1:] if self.keep_frames else row.trials:
            trial.frames = []

    def _say(self, message: str) -> None:
        if not self.quiet:
            log.info(message)


def _seed_job(cell: Cell, seed: int) -> Job:
    return Job(f"{cell.title} seed {seed}", cell.world, cell.controller, cell.episodes, seed)


def _as_stored(entry: _Entry, trials: list[Trial]) -> Row:
    """A setting that changes nothing stays out of the store, so a sweep never relabels the plain board."""
    settings = {
        key: value for key, value in entry.row.settings.items() if key not in entry.cell.idle_settings
    }
    return replace(entry.row, settings=settings, trials=trials)


def _outcome(trial: Trial) -> str:
    if trial.error:
        return f"failed: {one_line(trial.error)}\n{trial.traceback}".rstrip()
    if trial.dropped:
        return "left out"
    served = f"reward {trial.episodes['reward'].mean():.5g} with {trial.episodes['served'].mean():.1f} served"
    if trial.reused_training:
        return f"{served}, in {trial.score_s:.1f} s with its stored policy"
    return f"{served}, in {trial.train_s + trial.score_s:.1f} s"
