"""Rows as MLflow runs: one summary a controller, with its training seeds beneath it.

A run counts only once its status is set, which is the last write. So a kill leaves no partial row.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

from hoverbench.components import reads
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Trial
from hoverbench.files import digest
from hoverbench.results.rows import Row
from hoverbench.simulation.world import World
from hoverbench.store import content
from hoverbench.store.connection import FINGERPRINT_TAG, Connection
from hoverbench.store.experiments import CURRENT, ensure_experiment, find_experiments
from hoverbench.store.search import Found, find_runs

_JOB, _ROW, _SLOT, _SEEDS = "hoverbench.job", "hoverbench.row", "hoverbench.slot", "hoverbench.seed_runs"


class Store:
    def __init__(self, location: str | Path | None, *, write: bool) -> None:
        self.connection = Connection(location, write=write)
        self._client = self.connection.client
        self._scratch = tempfile.TemporaryDirectory(prefix="hoverbench-")

    def rows(self, experiment_ids: list[str]) -> list[Row]:
        """The current row of each controller, oldest first."""
        with self.connection.translated():
            newest = {run.tags[_SLOT]: run for run in reversed(self._search(experiment_ids, CURRENT, "true"))}
        rows = []
        for run in newest.values():
            try:
                rows.append(self._read(run))
            except InputError as error:
                print(f"warning: left out {run.name}: {error}", file=sys.stderr)
        return rows

    def latest(self, experiment_ids: list[str]) -> str | None:
        """The experiment with the newest row."""
        with self.connection.translated():
            return next((run.experiment_id for run in self._search(experiment_ids, CURRENT, "true")), None)

    def finished_trial(self, fingerprint: str, job_key: str, sources: set[Path]) -> Trial | None:
        """A stored result of this very job, if it is whole and none of the files that it read has changed."""
        with self.connection.translated():
            for run in self._search(self._experiment_ids(fingerprint), _JOB, job_key):
                try:
                    with self.connection.translated():
                        trial = self._read(run).trials[0]
                        trial.frames = content.read_frames(self._artifact(run, content.FRAMES))
                except (InputError, ValueError, KeyError, EOFError, BadZipFile):
                    continue  # damaged, so the job runs again
                if reads.still_holds(trial.reads, sources):
                    return replace(trial, run_id=run.run_id)
        return None

    def checkpoints(self, run_id: str) -> list[Path]:
        """That of a seed's run, or one for each seed of a summary run."""
        with self.connection.translated():
            run = Found.of(self._client.get_run(run_id))
            if FINGERPRINT_TAG not in run.tags or "learner" not in run.tags:
                raise InputError(f"run {run_id} is not that of a learner")
            seeds = [Found.of(self._client.get_run(seed)) for seed in json.loads(run.tags.get(_SEEDS, "[]"))]
            return [self._artifact(one, content.CHECKPOINT) for one in seeds or [run]]

    def log_seed(self, row: Row, world: World, job_key: str) -> str:
        """`row` holds the one trial."""
        tags = {"hoverbench.role": "seed"} | ({} if row.error else {_JOB: job_key})
        return self._log(
            row, f"{row.controller} seed {row.trials[0].seed}", tags, content.files(row, world, summary=False)
        )

    def log_summary(self, row: Row, world: World, job_keys: list[str], *, all_reused: bool) -> str:
        """Makes this the controller's row. Earlier rows stay in the store, off the leaderboard."""
        slot, row_key = (
            digest([row.fingerprint, row.controller]),
            digest([job_keys, row.title, row.description]),
        )
        seed_runs = [
            trial.run_id for trial in row.trials if trial.run_id and (row.trained or trial.train_steps)
        ]
        with self.connection.translated():
            standing = next(iter(self._standing(row.fingerprint, slot)), None)
        tags = {
            "hoverbench.role": "summary",
            CURRENT: "true",
            _SLOT: slot,
            _ROW: row_key,
            _SEEDS: json.dumps(seed_runs),
        }
        if all_reused and standing and self._stands_for(standing, row, tags):
            run_id = standing.run_id
        else:
            tags |= {_JOB: job_keys[0]} if not (seed_runs or row.error) else {}
            run_id = self._log(row, row.controller, tags, content.files(row, world, summary=True))
        # Also after a reuse, which completes the tidying that a kill cut short.
        with self.connection.writing():
            newest, *older = self._standing(row.fingerprint, slot)
            for seed_run in json.loads(newest.tags[_SEEDS]):
                self._client.set_tag(seed_run, "mlflow.parentRunId", newest.run_id)
            for run in older:
                self._client.set_tag(run.run_id, CURRENT, "false")
        return run_id

    def _stands_for(self, run: Found, row: Row, tags: dict[str, str]) -> bool:
        same_scores = tags[_SEEDS] != "[]" or row.trials[0].run_id == run.run_id
        try:
            return same_scores and tags.items() <= run.tags.items() and not self._read(run).error
        except InputError:
            return False  # damaged, so it is logged again

    def _log(self, row: Row, name: str, tags: dict[str, str], files: dict[str, bytes | str]) -> str:
        provenance = row.provenance
        tags = tags | {
            FINGERPRINT_TAG: row.fingerprint,
            "sees": row.sees,
            "seeds": str(len(row.trials)),
            "learner": "yes" * (row.trained or bool(row.training[0])),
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
            run_id: str = client.create_run(experiment_id, tags=given, run_name=name[:250]).info.run_id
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

    def _read(self, run: Found) -> Row:
        with self.connection.translated():
            path = self._artifact(run, content.RESULT)
            stored = path.read_bytes()
        try:
            return replace(Row.from_stored(json.loads(stored)), run_id=run.run_id)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{path}: the stored result is damaged; repeat its run to replace it") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
