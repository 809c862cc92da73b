"""One MLflow experiment for each fingerprint, with a saved view that shows it as a ranked table."""

import json
import re
import time
from itertools import accumulate, count

from mlflow.entities import Experiment as Experiment
from mlflow.exceptions import MlflowException

from hoverbench.reports import tables
from hoverbench.reports.text import one_line
from hoverbench.results.boards import Board
from hoverbench.results.rows import Row
from hoverbench.store.connection import FINGERPRINT_TAG, Connection

CURRENT = "hoverbench.current"
_MOST_CHARACTERS = 5000  # of an experiment's tag
_NAMES_TAG = "hoverbench.scenarios"  # scenarios of other names can share a fingerprint


def find_experiments(connection: Connection, fingerprint: str = "%") -> list[Experiment]:
    found: list[Experiment] = []
    token = None
    while True:
        page = connection.client.search_experiments(
            filter_string=f"tags.`{FINGERPRINT_TAG}` LIKE '{fingerprint}'",
            order_by=["creation_time"],
            page_token=token,
        )
        found += page
        if not (token := page.token):
            return found


def fingerprint_of(experiment: Experiment) -> str:
    return str(experiment.tags[FINGERPRINT_TAG])


def scenario_names(experiment: Experiment) -> list[str]:
    return list(json.loads(experiment.tags[_NAMES_TAG]))


def ensure_experiment(connection: Connection, row: Row) -> str:
    client = connection.client
    for attempt in count(1):
        for experiment in find_experiments(connection, row.fingerprint)[:1]:
            if row.scenario not in (names := scenario_names(experiment)):
                client.set_experiment_tag(
                    experiment.experiment_id,
                    _NAMES_TAG,
                    json.dumps([names[0], *names[1:][-14:], row.scenario], ensure_ascii=False),
                )
            return str(experiment.experiment_id)
        name = f"{display_name(row.title, 200)} {row.fingerprint}" + (f" ({attempt})" if attempt > 1 else "")
        try:
            return client.create_experiment(name, connection.artifact_location(row.fingerprint), _tags(row))
        except MlflowException as error:
            # Another command was first, or a deleted experiment still holds the name.
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
    raise AssertionError


def display_name(text: str, most: int) -> str:
    """MLflow reads a slash as a folder, and shows only what follows the last one."""
    return one_line(text).replace("/", "\N{DIVISION SLASH}")[:most]


def describe_experiment(connection: Connection, board: Board) -> None:
    """Puts the current ranked table where anyone with a plain MLflow server can read it."""
    experiment_id = board.first.experiment_id or ""
    links = f"[Open these runs as a sortable table]({link('', experiment_id).removeprefix('/')})."
    heading = [
        _text(board.first.description or board.title, 500),
        f"{links} For the whole leaderboard, run `hoverbench ui`.",
    ]
    header, *body = (
        f"| {' | '.join(_text(cell, 160) for cell in line)} |" for line in tables.board_cells(board)
    )
    table = [header, "|---" * (header.count(" | ") + 1) + "|"]
    room = _MOST_CHARACTERS - len("".join([*heading, *table])) - 400
    fitting = [
        line
        for line, used in zip(body, accumulate(len(line) + 1 for line in body), strict=True)
        if used <= room
    ]
    left_out = (
        f" The table leaves out the last {len(body) - len(fitting)} rows." if len(fitting) < len(body) else ""
    )
    note = "\n\n".join(
        [*heading, "\n".join([*table, *fitting]), _text(tables.caption(board), 300) + left_out]
    )
    with connection.writing():
        connection.client.set_experiment_tag(experiment_id, "mlflow.note.content", note)


def _text(text: str, most: int) -> str:
    """As character references, since MLflow's Markdown shows backslashes and links plain text."""
    return re.sub(r"[!-'*/:<>@\[-`|~]", lambda found: f"&#{ord(found[0])};", one_line(text)[:most])


def link(server: str, experiment_id: str) -> str:
    view = "workflowType=machine_learning&viewStateShareKey=leaderboard"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{view}"


def _tags(row: Row) -> dict[str, str]:
    metrics = ("reward", "reward_low", "reward_high", "served", "coverage", "energy_kj")
    columns = [*(f"metrics.`{metric}`" for metric in metrics), "tags.`sees`", "tags.`seeds`"]
    state = {
        "searchFilter": f"tags.`{CURRENT}` = 'true' and tags.sees != 'oracle' "
        "and attributes.status = 'FINISHED'",
        "orderByKey": "metrics.`reward`",
        "orderByAsc": False,
        "selectedColumns": columns,
        "columnOrder": columns,
    }
    view = {"name": "leaderboard", "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    return {
        FINGERPRINT_TAG: row.fingerprint,
        _NAMES_TAG: json.dumps([row.scenario], ensure_ascii=False),
        "mlflow.sharedViewState.leaderboard": json.dumps(view),
    }
