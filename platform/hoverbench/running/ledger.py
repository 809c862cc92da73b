"""The store's side of a run: what need not be done again, and keeping each result as it arrives."""

import getpass
import os
import socket
import sys
import tempfile
import uuid
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hoverbench.components.kinds import Controller
from hoverbench.components.learner import Learner
from hoverbench.components.registry import Registry
from hoverbench.components.source import is_built_in
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Job, Trial
from hoverbench.evaluation.keys import Keys, settings_key, subject_key
from hoverbench.files import digest, write_atomic
from hoverbench.results.rows import Row
from hoverbench.running.grid import Cell
from hoverbench.simulation.frames import Backdrop
from hoverbench.simulation.world import World
from hoverbench.store.experiments import describe_experiment
from hoverbench.store.reading import read_results
from hoverbench.store.runs import Origin, Store
from hoverbench.store.tuning import TuningLog


class Ledger:
    def __init__(self, store: Store, registry: Registry) -> None:
        self._store, self._registry, self._keys = store, registry, Keys(registry)
        self._backdrops: dict[str, Backdrop] = {}

    def expect(self, world: World) -> None:
        """Reads what its pictures need now, because its files may have changed when the results arrive."""
        if world.fingerprint not in self._backdrops:
            self._backdrops[world.fingerprint] = Backdrop.of(world)

    def owner(self, cell: Cell) -> str:
        """Whose controller this is. A built-in one is everyone's, unless it flies someone's checkpoint."""
        plugin = self._registry.plugins.get(type(cell.controller))
        saved = isinstance(cell.controller, Learner) and not cell.trains
        if is_built_in(cell.controller) and not saved:
            return ""
        if author := os.environ.get("HOVERBENCH_AUTHOR"):
            return author
        person = os.environ.get("MLFLOW_TRACKING_USERNAME") or _login()
        database = self._store.connection.database
        if database is None:
            person += f"@{socket.gethostname()}"
        if plugin and plugin.entry_point:
            return f"{person}, {plugin.entry_point}"
        place = self._place(cell.controller)
        # From the store's parent, so that a project which is moved with its store keeps its rows.
        return f"{person}, {os.path.relpath(place, database.parent.parent) if database else place}"

    def _place(self, controller: Controller) -> Path:
        """Its plugin file, the script that defines it, or else the working folder."""
        if (plugin := self._registry.plugins.get(type(controller))) and plugin.file:
            return plugin.file
        script = getattr(sys.modules.get(type(controller).__module__), "__file__", None)
        return Path(script).resolve() if script and not is_built_in(controller) else Path.cwd()

    def _origin(self, row: Row, controller: Controller) -> Origin | None:
        if not row.owner:
            return None
        plugin = self._registry.plugins.get(type(controller))
        place = plugin.entry_point if plugin and plugin.entry_point else str(self._place(controller))
        person = f"{row.owner.partition(', ')[0]}@{socket.gethostname()}"
        return Origin(person, place, row.controller, digest([row.name, row.parameters]))

    def tuning_notes(self, job: Job) -> list[str]:
        changed = job.controller.model_dump(exclude_defaults=True)
        return TuningLog(self._store.connection).budgets(
            settings_key(job.controller), subject_key(job), changed
        )

    def earlier_seeds(self, row: Row) -> list[int]:
        standing = self._store.standing_row(row)
        return [trial.seed for trial in standing.trials] if standing else []

    def finished_trial(self, job: Job) -> Trial | None:
        key = self._keys.score(job)
        return self._store.finished_trial(job.world.fingerprint, key) if key else None

    def with_training(self, job: Job, *, afresh: bool) -> Job:
        """The job, told where its training is kept and what the store already has of it."""
        key = self._keys.training(job)
        if key is None:
            return job
        path = self._store.connection.training_folder / f"{key}.safetensors"
        if afresh:
            path.unlink(missing_ok=True)
        return replace(
            job, resume_path=path, stored_training=None if afresh else self._store.finished_training(key)
        )

    def keep_seed(self, job: Job, row: Row) -> None:
        """`row` holds the one trial."""
        (trial,) = row.trials
        try:
            trial.run_id = self._store.log_seed(row, job.world, self._keys.score(job), _training_key(job))
        except InputError as error:
            raise InputError(f"{error}{_rescue(job, trial)}") from None
        if job.resume_path and trial.train_steps:
            job.resume_path.unlink(missing_ok=True)
        trial.checkpoint = None  # it is in the store now, and a grid can hold thousands

    def describe(self, fingerprints: Iterable[str]) -> None:
        if wanted := sorted(fingerprints):
            for board in read_results(self._store, wanted).boards:
                describe_experiment(self._store.connection, board)

    def keep_row(self, row: Row, jobs: list[Job], *, all_reused: bool) -> str:
        keys = [self._keys.score(job) for job in jobs]
        return self._store.log_summary(
            row,
            jobs[0].world,
            self._backdrops[row.fingerprint],
            keys,
            self._origin(row, jobs[0].controller),
            all_reused=all_reused,
        )


def _training_key(job: Job) -> str | None:
    """As it was when the job was planned: a declared file may have changed since."""
    return job.resume_path.stem if job.resume_path else None


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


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
