"""Finding our runs by a tag."""

import contextlib
import json
import sqlite3
from dataclasses import dataclass

from mlflow.entities import Run

from hoverbench.store.connection import LOCK_PATIENCE_S, Connection

_ENDED = ("FINISHED", "FAILED")
_QUERY = """
    SELECT run_uuid, name, CAST(experiment_id AS TEXT), artifact_uri, status, start_time, (
        SELECT json_group_object(key, value) FROM tags
        WHERE tags.run_uuid = runs.run_uuid AND key LIKE 'hoverbench.%'
    )
    FROM runs JOIN tags AS wanted USING (run_uuid)
    WHERE wanted.key = ? AND wanted.value = ? AND lifecycle_stage = 'active' AND status IN (?, ?)
    ORDER BY start_time DESC, run_uuid
"""


@dataclass(frozen=True)
class Found:
    run_id: str
    name: str
    experiment_id: str
    artifact_uri: str
    failed: bool
    start_ms: int
    tags: dict[str, str]

    @classmethod
    def of(cls, run: Run) -> "Found":
        info = run.info
        return cls(
            info.run_id,
            info.run_name,
            info.experiment_id,
            info.artifact_uri,
            info.status == "FAILED",
            info.start_time,
            run.data.tags,
        )


def find_runs(connection: Connection, experiment_ids: list[str], tag: str, value: str) -> list[Found]:
    """Ended runs, newest first."""
    if connection.database:
        # MLflow's search also loads every parameter and metric, which is most of a large store's time.
        with contextlib.closing(sqlite3.connect(connection.database, timeout=LOCK_PATIENCE_S)) as sql:
            lines = sql.execute(_QUERY, [tag, value, *_ENDED]).fetchall()
        wanted = set(experiment_ids)
        return [
            Found(run, name, home, uri, status == "FAILED", start_ms, json.loads(tags))
            for run, name, home, uri, status, start_ms, tags in lines
            if home in wanted
        ]
    return _search(connection, experiment_ids, tag, value)


def newest_ended(connection: Connection, experiment_ids: list[str]) -> list[str]:
    """The ids of the last few runs to end. They are quick to get, and change when a row is added."""
    runs = connection.client.search_runs(
        experiment_ids, "attributes.end_time > 0", max_results=3, order_by=["end_time DESC"]
    )
    return [run.info.run_id for run in runs]


def _search(connection: Connection, experiment_ids: list[str], tag: str, value: str) -> list[Found]:
    found, token = [], None
    while experiment_ids:
        page = connection.client.search_runs(experiment_ids, f"tags.`{tag}` = '{value}'", page_token=token)
        found += [Found.of(run) for run in page if run.info.status in _ENDED]
        if not (token := page.token):
            break
    return found
