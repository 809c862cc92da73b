"""Opening a store: a folder with SQLite inside, or any MLflow tracking server."""

import contextlib
import os
import sqlite3
import uuid
from collections.abc import Iterator
from pathlib import Path

import requests
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy import URL, make_url
from sqlalchemy.exc import SQLAlchemyError

from hoverbench.errors import InputError
from hoverbench.files import digest
from hoverbench.store.location import address, database_path, without_password

FINGERPRINT_TAG = "hoverbench.fingerprint"
LOCK_PATIENCE_S = 120  # another program may hold the database; Python's own wait is 5 s
_FAULTS = (MlflowException, OSError, sqlite3.Error, SQLAlchemyError)


class Connection:
    def __init__(self, location: str | Path | None, *, write: bool) -> None:
        given = address(location)
        self.given, self.database = location, database_path(given)
        self.uri = _sqlite_uri(self.database) if self.database else given
        self.name = str(self.database.parent) if self.database else without_password(given)
        with self.translated():
            if self.database:
                self._prepare(self.database, write)
            elif self.is_server:
                self._greet()
            self.client = MlflowClient(self.uri)

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @contextlib.contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
            raise InputError(
                f"the store {self.name} cannot be used: {without_password(cause):.300}"
            ) from None

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Commands that share a folder take turns, so SQLite never has two writers."""
        with self.translated(), self._turn():
            if self.database and self.database.exists():
                # MLflow gives up on another program's lock after 20 s, halfway through a run's writes.
                with contextlib.closing(sqlite3.connect(self.database, timeout=LOCK_PATIENCE_S)) as sql:
                    sql.execute("BEGIN IMMEDIATE")
            yield

    def _turn(self) -> contextlib.AbstractContextManager[object]:
        return FileLock(self.database.with_name(".lock")) if self.database else contextlib.nullcontext()

    @property
    def training_folder(self) -> Path:
        """Where unfinished training keeps its checkpoints."""
        if self.database:
            return self.database.parent / "training"
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache / "hoverbench" / digest(self.name)

    def artifact_location(self, fingerprint: str) -> str | None:
        return (self.database.parent / "artifacts" / fingerprint).as_uri() if self.database else None

    def artifact(self, run_id: str, fingerprint: str, uri: str, name: str, scratch: Path) -> Path:
        """A local path to a run's file. In a folder store, it is found wherever the folder now lies."""
        if self.database:
            path = self.database.parent.joinpath("artifacts", fingerprint, run_id, "artifacts", name)
            if path.exists():
                return path
        (scratch / run_id).mkdir(exist_ok=True)
        repository = get_artifact_repository(uri, tracking_uri=self.uri)
        return Path(repository.download_artifacts(name, str(scratch / run_id)))

    def _greet(self) -> None:
        try:
            requests.get(f"{self.uri.rstrip('/')}/health", timeout=3)
        except requests.exceptions.SSLError:
            pass  # something answers, and MLflow has certificate settings of its own
        except requests.RequestException:
            raise InputError(f"the tracking server {self.name} cannot be reached") from None

    def _prepare(self, database: Path, write: bool) -> None:
        if not (write or database.exists()):
            raise InputError(
                f"there is no store in {self.name}; run `hoverbench run paper` first, or give --store"
            )
        if write:
            database.parent.mkdir(parents=True, exist_ok=True)
        writable = all(os.access(path, os.W_OK) for path in (database.parent, database) if path.exists())
        if write and not writable:
            raise InputError(f"the store {self.name} is read-only; give another with --store")
        if writable:
            with self._turn():
                if not database.exists():
                    _create(database)
                self._rebase(database)

    def _rebase(self, database: Path) -> None:
        """MLflow stores absolute artifact paths, which a moved or copied folder would leave behind."""
        with contextlib.closing(sqlite3.connect(database, timeout=LOCK_PATIENCE_S)) as sql, sql:
            ours = (
                "SELECT experiment_id, artifact_location, value "
                "FROM experiments JOIN experiment_tags USING (experiment_id) WHERE key = ?"
            )
            for experiment, old, fingerprint in sql.execute(ours, [FINGERPRINT_TAG]).fetchall():
                new = self.artifact_location(fingerprint)
                if new != old and (database.parent / "artifacts" / fingerprint).is_dir():
                    sql.execute(
                        "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                        [new, experiment],
                    )
                    moved = (
                        "UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts' "
                        "WHERE experiment_id = ?"
                    )
                    sql.execute(moved, [new, experiment])


def _sqlite_uri(database: Path) -> str:
    """SQLAlchemy writes it, since 2.1 decodes a percent-encoded path and 2.0 does not."""
    uri = URL.create("sqlite", database=str(database)).render_as_string()
    if make_url(uri).database != str(database):
        raise InputError(
            f"the store {database.parent} has a ? in its path, which needs SQLAlchemy 2.1 or newer"
        )
    return f"{uri}?timeout={LOCK_PATIENCE_S}"


def _create(database: Path) -> None:
    """Under another name first: a kill during MLflow's migrations leaves a file that never opens."""
    for stale in database.parent.glob(".new-*.db*"):
        stale.unlink()
    fresh = database.with_name(f".new-{uuid.uuid4().hex}.db")
    MlflowClient(_sqlite_uri(fresh)).search_experiments(max_results=1)
    fresh.replace(database)
