"""Has the jobs of a grid performed, and keeps each result as it arrives."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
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
from hoverbench.log import log
from hoverbench.reports.text import one_line
from hoverbench.results.rows import Row, counted
from hoverbench.running.entries import Entry, plan
from hoverbench.running.grid import Cell
from hoverbench.running.provenance import cell_command, provenance
from hoverbench.simulation.realism import too_fast, too_long
from hoverbench.store.location import is_new

if TYPE_CHECKING:
    from hoverbench.running.ledger import Ledger
    from hoverbench.store.runs import Store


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
        from hoverbench.running.ledger import Ledger

        return Ledger(self.store, self.registry)

    @cached_property
    def _provenance(self) -> dict[str, Any]:
        return provenance(self.command) if self.log else {}

    def run(self, cells: Sequence[Cell], seeds: int | Sequence[int] = 3) -> list[Row]:
        """One row for each cell, in order. `seeds` is one number for all learners, or one for each cell."""
        asked = list(zip(cells, [seeds] * len(cells) if isinstance(seeds, int) else seeds, strict=True))
        for _, count in asked:
            if not 1 <= count <= limits.SEEDS:
                raise InputError(f"--seeds must be from 1 to the limit of {limits.SEEDS}, not {count}")
        limits.enforce(
            "the number of jobs in the grid", sum(n if c.trains else 1 for c, n in asked), limits.GRID_JOBS
        )
        entries = [
            plan(cell, count, self.registry, lambda: self.store, self._provenance) for cell, count in asked
        ]
        jobs = [job for entry in entries for job in entry.jobs]
        self._dispatcher.prepare(jobs, self._certain(jobs))
        self._warn(cells)
        for entry in entries if self.log else ():
            entry.recall(self._ledger, force=self.force, earlier_seeds=self.summarise)
            self._finish_if_whole(entry)
        todo = [(entry, k) for entry in entries for k in entry.missing]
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

    def _certain(self, jobs: list[Job]) -> list[Job]:
        """The jobs that need nothing from the store, and that it cannot spare."""
        if not self.log:
            return []
        afresh = self.force or is_new(self.store_location)
        return [job for job in jobs if not job.trains and (afresh or not job.is_built_in)]

    def _warn(self, cells: Sequence[Cell]) -> None:
        for world in {cell.world.fingerprint: cell.world for cell in cells}.values():
            with contextlib.suppress(Exception):  # a faulty energy model fails its jobs, with the cause
                for doubt in {too_fast(world.mission), too_long(world.mission)} - self._warned:
                    self._warned.add(doubt)
                    log.warning(f"{one_line(world.scenario.name)}: {doubt}")

    def _keep(self, entry: Entry, k: int, trial: Trial) -> None:
        job = entry.jobs[k]
        if trial.refusal:
            raise InputError(trial.refusal)
        if trial.physics:
            first = self._physics.setdefault(job.world.fingerprint, trial.physics)
            if stage := disagreement(first, trial.physics):
                raise unrepeatable(job.world, stage)
        entry.trials[k], entry.all_reused = trial, False
        if self.log and isinstance(job.controller, Learner) and not trial.dropped:
            self._ledger.keep_seed(job, entry.as_stored([trial]))
        self._finish_if_whole(entry)

    def _finish_if_whole(self, entry: Entry) -> None:
        if entry.missing:
            return
        row = entry.row
        row.trials = [trial for _, trial in sorted(entry.trials.items()) if not trial.dropped]
        row.command = cell_command(entry.cell, self.registry, len(row.trials))
        if self.log and self.summarise:
            row.run_id = self._ledger.keep_row(
                entry.as_stored(row.trials), entry.jobs, all_reused=entry.all_reused
            )
            self._changed.add(row.fingerprint)
        for trial in row.trials[1:] if self.keep_frames else row.trials:
            trial.frames = []

    def _say(self, message: str) -> None:
        if not self.quiet:
            log.info(message)


def _outcome(trial: Trial) -> str:
    if trial.error:
        return f"failed: {one_line(trial.error)}\n{trial.traceback}".rstrip()
    if trial.dropped:
        return "left out"
    served = f"reward {trial.episodes['reward'].mean():.5g} with {trial.episodes['served'].mean():.1f} served"
    if trial.reused_training:
        return f"{served}, in {trial.score_s:.1f} s with its stored policy"
    return f"{served}, in {trial.train_s + trial.score_s:.1f} s"
