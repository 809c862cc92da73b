"""Rows as MLflow runs: one summary a controller, with its training seeds beneath it.

A run counts only once its status is set, which is the last write. So a kill leaves no partial row.
"""

import contextlib
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Trial
from hoverbench.evaluation.survey import disagreement, newest
from hoverbench.files import digest
from hoverbench.log import log
from hoverbench.results.rows import Row
from hoverbench.simulation.frames import Backdrop, Frame
from hoverbench.simulation.world import World
from hoverbench.store import content
from hoverbench.store.connection import FINGERPRINT_TAG, Connection
from hoverbench.store.experiments import CURRENT, display_name, ensure_experiment, find_experiments
from hoverbench.store.search import Found, find_runs

_JOB, _ROW, _SLOT, _SEEDS = "hoverbench.job", "hoverbench.row", "hoverbench.slot", "hoverbench.seed_runs"
_TRAINING, _PHYSICS, _ORIGIN = "hoverbench.training", "hoverbench.physics", "hoverbench.origin"
_DAMAGE = (ValueError, KeyError, EOFError, BadZipFile)


@dataclass(frozen=True)
class Origin:
    """Where a controller came from. It finds the earlier row when a label or owner has changed."""

    person: str  # with the machine
    place: str  # an absolute path, or an entry point
    label: str
    parameters: str  # a digest of them all, and of the name

    def succeeds(self, earlier: "Origin") -> bool:
        moved = Path(earlier.place).is_absolute() and not os.path.exists(earlier.place)  # noqa: PTH110
        same_code = self.person == earlier.person and (self.place == earlier.place or moved)
        return same_code and (self.label == earlier.label or self.parameters == earlier.parameters)


class Store:
    def __init__(self, location: str | Path | None, *, write: bool) -> None:
        self.connection = Connection(location, write=write)
        self._client = self.connection.client
        self._scratch = tempfile.TemporaryDirectory(prefix="hoverbench-")
        self._whole: dict[str, tuple[Found, Row]] = {}  # by run id; a run never changes once it has ended

    def rows(self, experiment_ids: list[str]) -> list[Row]:
        """The current row of each controller, oldest first. A failure stands beside its last good score."""
        slots: dict[str, list[Found]] = {}
        with self.connection.translated():
            runs = self._search(experiment_ids, CURRENT, "true")
        for run in runs:
            slots.setdefault(run.tags[_SLOT], []).append(run)
        if self.connection.database is None:  # downloads wait on the network, so several go at once
            with ThreadPoolExecutor(8) as pool:
                wait([pool.submit(self._remembered, run) for run in runs if run.run_id not in self._whole])
        rows = {}
        for newest_first in slots.values():
            latest, shown = newest_first[0], _last_good(newest_first) or newest_first[0]
            try:
                row = rows[shown.run_id] = self._remembered(shown)
                row.later_failure = None if shown is latest else self._remembered(latest).error
            except InputError as error:
                log.warning(f"left out {shown.name}: {error}")
        return [rows[run.run_id] for run in reversed(runs) if run.run_id in rows]

    def current_runs(self, experiment_ids: list[str]) -> list[str]:
        with self.connection.translated():
            return [run.run_id for run in self._search(experiment_ids, CURRENT, "true")]

    def standing_row(self, row: Row) -> Row | None:
        """The good row that this one would replace."""
        with contextlib.suppress(InputError), self.connection.translated():  # a damaged one is replaced whole
            run = _last_good(self._standing(row.fingerprint, _slot(row)))
            return self._read(run) if run else None
        return None

    def first_episode(self, row: Row) -> tuple[Backdrop, list[Frame]] | None:
        """None if its files are missing or damaged."""
        with contextlib.suppress(InputError, *_DAMAGE), self.connection.translated():
            run_id = row.run_id or ""
            run = self._whole[run_id][0] if run_id in self._whole else Found.of(self._client.get_run(run_id))
            frames = content.read_frames(self._artifact(run, content.FRAMES))
            if not row.physics:  # version 0.1 had nothing but the area to draw
                return Backdrop(
                    row.identity["area_m"], row.identity["step_s"], row.identity["users.count"]
                ), frames
            return Backdrop(**json.loads(self._artifact(run, content.BACKDROP).read_bytes())), frames
        return None

    def finished_trial(self, fingerprint: str, job_key: str) -> Trial | None:
        """A stored result of this very job, if it is whole."""
        with self.connection.translated():
            runs = self._search(self._experiment_ids(fingerprint), _JOB, job_key)
        for run in runs:
            # If it is damaged, the job runs again.
            with contextlib.suppress(InputError, *_DAMAGE):
                with self.connection.translated():
                    frames = content.read_frames(self._artifact(run, content.FRAMES))
                return replace(self._read(run).trials[0], frames=frames, run_id=run.run_id)
        return None

    def finished_training(self, training_key: str) -> Path | None:
        """The newest checkpoint of this training, on any board."""
        with self.connection.translated():
            runs = self._search(self._experiment_ids("%"), _TRAINING, training_key)
        for run in runs:
            with contextlib.suppress(InputError), self.connection.translated():
                return self._artifact(run, content.CHECKPOINT)
        return None

    def checkpoints(self, run_id: str) -> list[Path]:
        """That of a seed's run, or one for each seed of a summary run."""
        with self.connection.translated():
            run = Found.of(self._client.get_run(run_id))
            if FINGERPRINT_TAG not in run.tags or "learner" not in run.tags:
                raise InputError(f"run {run_id} is not that of a learner")
            seeds = [Found.of(self._client.get_run(seed)) for seed in json.loads(run.tags.get(_SEEDS, "[]"))]
            return [self._artifact(one, content.CHECKPOINT) for one in seeds or [run]]

    def log_seed(self, row: Row, world: World, job_key: str | None, training_key: str | None) -> str:
        """`row` holds the one trial."""
        (trial,) = row.trials
        tags = {
            "hoverbench.role": "seed",
            _JOB: "" if row.error else job_key or "",
            # The training is kept even if scoring it failed.
            _TRAINING: training_key if training_key and trial.train_steps else "",
        }
        return self._log(row, f"{row.controller} seed {trial.seed}", tags, content.files(row, world))

    def log_summary(
        self,
        row: Row,
        world: World,
        backdrop: Backdrop,
        job_keys: list[str | None],
        origin: Origin | None,
        *,
        all_reused: bool,
    ) -> str:
        """Makes this the controller's row. Earlier rows stay in the store, off the leaderboard."""
        seed_runs = [trial.run_id for trial in row.trials if trial.run_id and row.learned]
        tags = {
            "hoverbench.role": "summary",
            CURRENT: "true",
            _SLOT: _slot(row),
            _ROW: digest([job_keys, row.title, row.description, row.caveats]),
            _SEEDS: json.dumps(seed_runs),
        }
        if origin:
            tags[_ORIGIN] = json.dumps(vars(origin))
        run_id = self._already_logged(row, tags) if all_reused else None
        if run_id is None:
            if not row.error:
                tags |= {_PHYSICS: json.dumps(row.physics), _JOB: "" if seed_runs else job_keys[0] or ""}
            run_id = self._log(row, row.controller, tags, content.files(row, world, backdrop))
        # Also after a reuse, which completes the tidying that a kill cut short.
        self._retire_older(row, origin)
        return run_id

    def _already_logged(self, row: Row, tags: dict[str, str]) -> str | None:
        with self.connection.translated():
            board = self._search(self._experiment_ids(row.fingerprint), CURRENT, "true")
        run = next((run for run in board if run.tags[_SLOT] == tags[_SLOT]), None)
        if run is None or run.failed or not tags.items() <= run.tags.items():
            return None
        if not row.learned and row.trials[0].run_id != run.run_id:
            return None
        # If the board has moved on to other physics and back, this row must become its newest again.
        if disagreement(row.physics, newest(json.loads(r.tags.get(_PHYSICS, "{}")) for r in reversed(board))):
            return None
        with contextlib.suppress(InputError):  # if it is damaged, it is logged again
            return self._read(run).run_id
        return None

    def _retire_older(self, row: Row, origin: Origin | None) -> None:
        with self.connection.writing():
            standing = self._standing(row.fingerprint, _slot(row))
            latest, good = standing[0], _last_good(standing)
            for seed_run in json.loads(latest.tags[_SEEDS]):
                self._client.set_tag(seed_run, "mlflow.parentRunId", latest.run_id)
            older = [run for run in standing if run is not latest and run is not good]
            if row.owner and not latest.failed:
                ownerless = self._standing(row.fingerprint, _slot(replace(row, owner="")))
                older += [run for run in ownerless if self._written_by_one_user(run, latest)]
            if origin and not latest.failed:
                board = self._search([latest.experiment_id], CURRENT, "true")
                others = [
                    run for run in board if _ORIGIN in run.tags and run.tags[_SLOT] != latest.tags[_SLOT]
                ]
                older += [run for run in others if origin.succeeds(Origin(**json.loads(run.tags[_ORIGIN])))]
            for run in older:
                self._client.set_tag(run.run_id, CURRENT, "false")

    def _written_by_one_user(self, *runs: Found) -> bool:
        """Rows of format 1 name no owner. In a folder, their files still tell."""
        if self.connection.database is None:
            return False
        with contextlib.suppress(InputError), self.connection.translated():
            return len({self._artifact(run, content.RESULT).stat().st_uid for run in runs}) == 1
        return False

    def _log(self, row: Row, name: str, tags: dict[str, str], files: dict[str, bytes | str]) -> str:
        provenance = row.provenance
        tags = tags | {
            FINGERPRINT_TAG: row.fingerprint,
            "sees": row.sees,
            "seeds": str(len(row.trials)),
            "learner": "yes" if row.learned else "",
            "owner": row.owner[:4000],
            "mlflow.source.name": provenance["command"][:4000],
            "mlflow.source.git.commit": provenance["git_commit"],
            "error": (row.error or "")[:4000],
            **{f"version.{package}": version for package, version in provenance["versions"].items()},
        }
        client = self._client
        with self.connection.writing(), tempfile.TemporaryDirectory(prefix="hoverbench-") as folder:
            for file, data in files.items():
                Path(folder, file).write_bytes(data.encode() if isinstance(data, str) else data)
            experiment_id = ensure_experiment(self.connection, row)
            given = {key: value for key, value in tags.items() if value}
            run_id: str = client.create_run(
                experiment_id, tags=given, run_name=display_name(name, 250)
            ).info.run_id
            client.log_batch(
                run_id, [] if row.error else content.metrics(row), content.parameters(row), synchronous=True
            )
            client.log_artifacts(run_id, folder)
            client.set_terminated(run_id, "FAILED" if row.error else "FINISHED")
        return run_id

    def _experiment_ids(self, fingerprint: str) -> list[str]:
        return [experiment.experiment_id for experiment in find_experiments(self.connection, fingerprint)]

    def _search(self, experiment_ids: list[str], tag: str, value: str) -> list[Found]:
        return find_runs(self.connection, experiment_ids, tag, value)

    def _standing(self, fingerprint: str, slot: str) -> list[Found]:
        """A controller's current rows, newest first. There are several only until they are tidied."""
        runs = self._search(self._experiment_ids(fingerprint), _SLOT, slot)
        return [run for run in runs if run.tags[CURRENT] == "true"]

    def _artifact(self, run: Found, name: str) -> Path:
        return self.connection.artifact(
            run.run_id, run.tags[FINGERPRINT_TAG], run.artifact_uri, name, Path(self._scratch.name)
        )

    def _remembered(self, run: Found) -> Row:
        """A copy, which the reader may mark as outdated or relabel."""
        if run.run_id not in self._whole:
            self._whole[run.run_id] = run, self._read(run)
        return replace(self._whole[run.run_id][1])

    def _read(self, run: Found) -> Row:
        with self.connection.translated():
            path = self._artifact(run, content.RESULT)
            stored = path.read_bytes()
        try:
            return replace(
                Row.from_stored(json.loads(stored)),
                run_id=run.run_id,
                experiment_id=run.experiment_id,
                logged_ms=run.start_ms,
            )
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{path}: the stored result is damaged; repeat its run to replace it") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _slot(row: Row) -> str:
    """A row replaces the earlier rows of its slot."""
    return digest(
        [row.fingerprint, row.controller, row.owner] if row.owner else [row.fingerprint, row.controller]
    )


def _last_good(newest_first: list[Found]) -> Found | None:
    return next((run for run in newest_first if not run.failed), None)
