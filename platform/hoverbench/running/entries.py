"""A cell on its way to being a row: its jobs, and the results that have come so far."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from hoverbench.components.learner import Learner
from hoverbench.components.registry import Registry
from hoverbench.evaluation.jobs import Job, Trial
from hoverbench.files import map_paths
from hoverbench.results.rows import SAME_TRACKS, Row
from hoverbench.running.grid import Cell
from hoverbench.running.provenance import cell_command
from hoverbench.running.saved_policies import saved_policies

if TYPE_CHECKING:
    from hoverbench.running.ledger import Ledger
    from hoverbench.store.runs import Store


@dataclass
class Entry:
    cell: Cell
    jobs: list[Job]
    row: Row  # without trials until it is whole
    trials: dict[int, Trial] = field(default_factory=dict)  # by the job's place
    all_reused: bool = True

    @property
    def missing(self) -> list[int]:
        """The places of the jobs that are still to be done."""
        return [k for k in range(len(self.jobs)) if k not in self.trials]

    def recall(self, ledger: "Ledger", *, force: bool, earlier_seeds: bool) -> None:
        """Takes from the store what it has of this cell."""
        cell, row, planned = self.cell, self.row, self.jobs
        ledger.expect(cell.world)
        row.owner = ledger.owner(cell)
        row.caveats = [*row.caveats, *ledger.tuning_notes(planned[0])]
        if cell.trains and earlier_seeds:
            earlier = [seed for seed in ledger.earlier_seeds(row) if seed >= len(planned)]
            planned += [replace(_seed_job(cell, seed), optional=not force) for seed in earlier]
        self.jobs = []
        for job in planned:
            if trial := None if force else ledger.finished_trial(job):
                # Only a first seed is drawn.
                self.trials[len(self.jobs)] = replace(trial, frames=[]) if self.jobs else trial
            else:
                job = ledger.with_training(job, afresh=force)
            if trial or job.stored_training or not job.optional:
                self.jobs.append(job)

    def as_stored(self, trials: list[Trial]) -> Row:
        """A setting that changes nothing is left out, so that a sweep never relabels the plain board."""
        idle = self.cell.idle_settings
        settings = {key: value for key, value in self.row.settings.items() if key not in idle}
        return replace(self.row, settings=settings, trials=trials)


def plan(
    cell: Cell, seeds: int, registry: Registry, store: Callable[[], "Store"], provenance: dict[str, Any]
) -> Entry:
    """The store is opened only to look for a saved policy."""
    world, caveats = cell.world, []
    jobs = [Job(cell.title, world, cell.controller, cell.episodes, redrawn=cell.redrawn)]
    if cell.trains:
        jobs = [_seed_job(cell, seed) for seed in range(seeds)]
        caveats = [SAME_TRACKS] if world.mobility.same_every_episode else []
    elif isinstance(cell.controller, Learner):
        saved = saved_policies(cell, cell.controller, store)
        jobs = [replace(jobs[0], controller=s.learner, saved_policy=s.path, seed=s.seed) for s in saved]
        caveats = saved[0].caveats
    for part in jobs[0].components:
        registry.data_files(part)  # refuses a missing one
    controller = jobs[0].controller
    plugin = registry.plugins.get(type(controller))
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
        provenance=provenance,
        columns=world.columns,
        caveats=caveats,
        source=plugin.source.digest if plugin else "",
        command=cell_command(cell, registry, seeds),
    )
    return Entry(cell, jobs, row)


def _seed_job(cell: Cell, seed: int) -> Job:
    return Job(f"{cell.title} seed {seed}", cell.world, cell.controller, cell.episodes, seed)
